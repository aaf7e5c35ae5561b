"""Agent files in the styles that users write, each with its expected parse result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    head: str  # the front matter, after `name`
    tools: tuple[str, ...] | None
    role: str = "Checks builds"
    permission: str = "edit"
    engine: str = "claude"
    newline: str = "\n"
    before: str = ""

    def text(self, name):
        text = f"{self.before}---\nname: {name}\n{self.head}\n---\n\n{body(name)}\n"
        return text.replace("\n", self.newline)


def body(name):
    return f"You are {name}: Tiếng Việt 🎉\n\n---\n\n- Keep `$HOME` and {{{{ this }}}} as they are."


_DESCRIPTION = "description: Checks builds\n"
_EXAMPLE = 'Context: A build broke.\nuser: "Why?"\nassistant: "I will look"'
_READ_TOOLS = ("Read", "Grep")
STYLES = {
    "no tools key": Style(_DESCRIPTION + "model: inherit", None),
    "commas": Style(_DESCRIPTION + "tools: Read, Grep\nmodel: sonnet\ncolor: red", _READ_TOOLS),
    "a flow list": Style(_DESCRIPTION + 'tools: ["Read"]', ("Read",)),
    "a block list": Style(_DESCRIPTION + "tools:\n  - Read\n  - Grep  # not Bash", _READ_TOOLS),
    "an unindented list": Style(_DESCRIPTION + "tools:\n- read\n- GREP", _READ_TOOLS),
    "a pattern": Style(_DESCRIPTION + "tools: Bash(git add:*) Read", ("Bash(git add:*)", "Read")),
    "an empty list": Style(_DESCRIPTION + "tools: []", ()),
    "a blank value": Style(_DESCRIPTION + "tools:", ()),
    "CRLF and a colon": Style(
        "description: Checks builds: fast\ntools: Read, Grep",
        _READ_TOOLS,
        role="Checks builds: fast",
        newline="\r\n",
    ),
    "an unindented example": Style(
        f"{_DESCRIPTION}{_EXAMPLE}\ntools: Read",
        ("Read",),
        role=f"Checks builds {' '.join(_EXAMPLE.split())}",
    ),
    "read-only after an example": Style(
        f"{_DESCRIPTION}user: Why?\nreadonly: true", None, "Checks builds user: Why?", "plan"
    ),
    "a BOM and a folded text": Style(
        "description: >-\n  Checks\n  builds\nallowed-tools: Read Grep",
        _READ_TOOLS,
        before="\ufeff",
    ),
    "dotted names": Style(
        _DESCRIPTION + "provider: openai\ntools: [fs.read, fs.write, fs.edit, fs.glob, search.grep,"
        " shell.exec, fetch.url]",
        ("Read", "Write", "Edit", "Glob", "Grep", "Bash", "WebFetch"),
        engine="codex",
    ),
    "a deny list": Style(
        _DESCRIPTION + "tools: Read, Grep, Bash\ndisallowedTools: Bash(rm:*)", _READ_TOOLS
    ),
    "switches": Style(_DESCRIPTION + "tools:\n  read: true\n  write: false", ("Read",)),
    "an indented key": Style(
        _DESCRIPTION + "  tools: Read", ("Read",), role="Checks builds tools: Read"
    ),
    "a misspelt key": Style(_DESCRIPTION + "Tool: Read", ("Read",)),
    "pasted characters": Style("\x1b[32m" + _DESCRIPTION + "\u200btools: Read\x1b[0m", ("Read",)),
    "plan mode": Style(_DESCRIPTION + "permissionMode: plan", None, permission="plan"),
    "asking mode": Style(_DESCRIPTION + "permissionMode: default", None, permission="ask"),
    "a wish for more": Style(
        _DESCRIPTION + "permissionMode: bypassPermissions\nprovider: anthropic\nbilling: api", None
    ),
}


def write_agents(directory, count):
    """Write `count` agent files to `directory`. Returns their styles by agent name."""
    directory.mkdir(parents=True, exist_ok=True)
    styles = list(STYLES.values())
    styles_by_name = {f"agent-{index:03}": styles[index % len(styles)] for index in range(count)}
    for name, style in styles_by_name.items():
        (directory / f"{name}.md").write_bytes(style.text(name).encode())
    return styles_by_name
