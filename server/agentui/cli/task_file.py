"""`@task.md`: a task, with options in its front matter."""

from pathlib import Path

from agentui.project.formats import frontmatter
from agentui.project.formats.yaml_tree import FileError

OPTION_KEYS = ("agent", "engine", "model", "permission", "type", "strategy")
LIMIT_KEYS = ("max_workers", "max_steps", "timeout")
IGNORED_KEYS = ("title", "name", "description")
_KEY_ALIASES = {"max_rounds": "max_steps", "maxsteps": "max_steps", "maxworkers": "max_workers"}


def read_task_file(file: Path) -> tuple[str, dict[str, tuple[str, int]]]:
    """Return the text, and each option's value and line. An unknown key is an error."""
    document = frontmatter.read_document(file)
    options = {}
    for field in document.fields or ():
        values = {field.key: field.text}
        if field.key == "limits" and field.text:
            if not isinstance(field.data, dict):
                raise FileError(file, field.line, "`limits` must hold lines such as `timeout: 5m`.")
            values = {key: str(value or "") for key, value in field.data.items()}
        for key, value in values.items():
            key = _KEY_ALIASES.get(key, key)
            if key in (*OPTION_KEYS, *LIMIT_KEYS) and value:
                options[key] = value, field.line
            elif value and key not in IGNORED_KEYS:
                valid_keys = ", ".join((*OPTION_KEYS, *LIMIT_KEYS))
                raise FileError(
                    file, field.line, f"`{key}` is not a key here. They are: {valid_keys}."
                )
    return document.body, options
