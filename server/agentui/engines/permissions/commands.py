"""The verdict on a shell command, and the `allow` patterns that cover one."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import dropwhile
from pathlib import Path

from agentui.engines.permissions.credentials import is_credential_file, names_credential_file
from agentui.engines.permissions.git_commands import Access, uses_trusted_repository
from agentui.engines.permissions.paths import is_in_project, resolve_paths
from agentui.engines.permissions.readers import classify_command
from agentui.engines.permissions.shell import SimpleCommand, parse_script
from agentui.engines.permissions.tool_lists import has_tool, list_bash_patterns
from agentui.engines.permissions.verdicts import Verdict
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks

MAX_PATTERN_LENGTH = 200

# Commands whose arguments vary from run to run while their purpose does not.
_ROUTINE_COMMAND = re.compile(
    r"""(?:
        (?:(?:python3?\ -m|uv\ run|poetry\ run|npx)\ )?
            (?:pytest|unittest|ruff|mypy|tsc|eslint|biome|prettier|jest|vitest|rspec|phpunit)
        | (?:npm|pnpm|yarn|bun)\ (?:test|run\ \w[\w:-]*)
        | (?:cargo|go|dotnet|swift|mvn|gradle)\ (?:test|build|check|clippy|vet|fmt)
        | git\ (?:add|commit|status)
    )(?=\ |$)""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"\w+\+?=")
_GIT_OBJECT = re.compile(r"\S*:(\S+)")
_GIT_OUTPUT = re.compile(r"--ou(t(p(ut?)?)?)?(=|$)")  # git accepts abbreviations


@dataclass(frozen=True)
class _Script:
    cwd: Path  # after a leading `cd`
    commands: list[tuple[SimpleCommand, Access]]  # empty if the script is not understood

    def list_main_commands(self) -> list[tuple[SimpleCommand, Access]]:
        """Omit filters such as `| tail -5`, which need no pattern."""
        return [
            (command, access)
            for command, access in self.commands
            if not (command.operator == "|" and access == "no_files")
        ]


def judge_shell(
    launch: LaunchConfig, command: str, granted: Iterable[str] = (), directory: str | None = None
) -> tuple[Verdict, str | None]:
    """Return the verdict, and the pattern that "Always allow" would save.

    `granted` holds the patterns allowed since the launch. `directory` is where the command runs,
    absolute or relative to `launch.cwd`.
    """
    if launch.permission == "full" and has_tool(launch, "Bash", "Bash(*)"):
        return "allow", None
    script = _analyze_script(launch, command, directory)
    accesses = {access for _, access in script.commands}
    only_reads = bool(accesses) and "unknown" not in accesses
    if not (_is_listed(launch, script) or (only_reads and has_tool(launch, "Read"))):
        return "deny", None
    if launch.permission == "full" or (only_reads and "credentials" not in accesses):
        return "allow", None
    if _is_allowed(launch, script, [*launch.allow, *granted]):
        return "allow", None
    if launch.permission == "plan" and not only_reads:
        return "deny", None
    candidates = _suggest_patterns([command for command, _ in script.list_main_commands()])
    return "ask", next(
        (pattern for pattern in candidates if _is_allowed(launch, script, [pattern])), None
    )


def may_run(launch: LaunchConfig, command: str) -> bool:
    """Whether `launch.tools` has Bash, or patterns like `Bash(git add:*)` that cover `command`."""
    return has_tool(launch, "Bash", "Bash(*)") or _is_listed(
        launch, _analyze_script(launch, command)
    )


def _analyze_script(launch: LaunchConfig, text: str, directory: str | None = None) -> _Script:
    cwd, commands = resolve_symlinks(launch.cwd / (directory or "")), parse_script(text)
    if len(commands) > 1 and commands[1].operator == "&&":
        target = _resolve_cd_target(cwd, commands[0].argv)
        cwd, commands = (target, commands[1:]) if target else (cwd, commands)
    if not is_in_project(launch, cwd):
        return _Script(cwd, [(command, "unknown") for command in commands])
    target = _resolve_cd_target(cwd, commands[0].argv) if len(commands) == 1 else None
    if target and is_in_project(launch, target):  # claude keeps the directory for later commands
        return _Script(cwd, [(commands[0], "project")])
    return _Script(cwd, [(command, classify_command(launch, cwd, command)) for command in commands])


def _resolve_cd_target(cwd: Path, argv: Sequence[str]) -> Path | None:
    """None unless `cd` will succeed, since after a failure `||` or `;` would continue in `cwd`."""
    if len(argv) != 2 or argv[0] != "cd" or argv[1].startswith(("-", "+")):
        return None
    target, *other_targets = set(resolve_paths(cwd, argv[1:]))
    is_enterable = (cwd / argv[1]).is_dir() and os.access(target, os.X_OK)
    return target if is_enterable and not other_targets else None


def _is_listed(launch: LaunchConfig, script: _Script) -> bool:
    patterns, commands = list_bash_patterns(launch), script.list_main_commands()
    is_covered = bool(commands) and all(
        _matches_any_pattern(command, patterns) for command, _ in commands
    )
    return has_tool(launch, "Bash", "Bash(*)") or is_covered


def _is_allowed(launch: LaunchConfig, script: _Script, patterns: Sequence[str]) -> bool:
    if not script.commands or not is_in_project(launch, script.cwd):
        return False
    changes_directory = False
    for command, access in script.list_main_commands():
        if not _matches_any_pattern(command, patterns):
            return False
        program, *argv = [*dropwhile(_ASSIGNMENT.match, command.argv)] or [""]
        if Path(program).name == "git" and (
            changes_directory or not uses_trusted_repository(launch, script.cwd, argv)
        ):
            return False
        needs_exact_pattern = access == "credentials" or (
            access == "unknown" and _has_sensitive_argument(script.cwd, command)
        )
        if needs_exact_pattern and command.text not in patterns:
            return False
        changes_directory |= program in ("cd", "pushd", "popd")
    return True


def _has_sensitive_argument(cwd: Path, command: SimpleCommand) -> bool:
    """Whether `command` names a credential file, or makes git write a file such as `config`."""
    arguments = command.argv[1:]
    if command.argv[0] == "git":
        object_paths = [match[1] for match in map(_GIT_OBJECT.fullmatch, arguments) if match]
        if any(map(_GIT_OUTPUT.match, arguments)) or any(map(is_credential_file, object_paths)):
            return True
    paths = {path for argument in arguments for path in (argument, argument.partition("=")[2])}
    return names_credential_file(cwd, [path for path in paths if (cwd / path).is_file()])


def _matches_any_pattern(command: SimpleCommand, patterns: Sequence[str]) -> bool:
    """Only `*` is special in a pattern, and `pytest *` covers a bare `pytest` too."""
    forms = {form for pattern in patterns for form in (pattern, pattern.removesuffix(" *"))}
    return any(fnmatchcase(command.text, re.sub(r"[?\[]", r"[\g<0>]", form)) for form in forms)


def _suggest_patterns(commands: Sequence[SimpleCommand]) -> list[str]:
    """Return the widest pattern first."""
    if len(commands) != 1:
        return []
    text = commands[0].text
    patterns = [f"{routine[0]} *"] if (routine := _ROUTINE_COMMAND.match(text)) else []
    is_literal = len(text) <= MAX_PATTERN_LENGTH and not re.search(r"[*\n]", text)
    return [*patterns, text] if is_literal else patterns
