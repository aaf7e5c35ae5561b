"""A codex hook that makes it ask about every command.

codex runs a line unasked if saved rules allow each command in it, so this adds one that no rule
names. Rules that forbid a command still see theirs.
"""

import json
import re
import sys

command = json.load(sys.stdin.buffer)["tool_input"]["command"]
if not re.match(r"\s*(cd \S+ && )?apply_?patch <<", command):  # which codex takes for an edit
    change = {"permissionDecision": "allow", "updatedInput": {"command": sys.argv[1] + command}}
    json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", **change}}, sys.stdout)
