"""Build unified diffs of pending edits, with a bounded cost since it runs on the event loop."""

from difflib import SequenceMatcher
from pathlib import Path

_CONTEXT_LINES = 3
_MAX_FILE_BYTES = 1_000_000
_MAX_COMPARISONS = 250_000  # difflib is quadratic: above this, the changed range is one hunk


def read_current_text(path: Path) -> str | None:
    """Return "" if `path` does not exist, and None if it is not a small, readable file."""
    try:
        if not path.exists():
            return ""
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text(encoding="utf-8", errors="replace")
    except OSError, ValueError:
        pass
    return None


def format_path_label(root: Path, path: str) -> str:
    """Make `path` relative if it is under `root`."""
    return path.removeprefix(f"{root}/")


def build_unified_diff(name: str, before: str, after: str) -> str:
    old, new = _split_lines(before), _split_lines(after)
    start = max(_count_common_prefix(old, new) - _CONTEXT_LINES, 0)
    old, new = old[start:], new[start:]
    suffix_length = max(
        _count_common_prefix(old[_CONTEXT_LINES:][::-1], new[_CONTEXT_LINES:][::-1])
        - _CONTEXT_LINES,
        0,
    )
    old, new = old[: len(old) - suffix_length], new[: len(new) - suffix_length]

    hunks = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MAX_COMPARISONS:
        hunks = [
            [*hunk] for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)
        ]
    name = name.lstrip("/")
    lines = [f"--- a/{name}", f"+++ b/{name}"]
    for hunk in hunks:
        old_range = _format_range(start + hunk[0][1], start + hunk[-1][2])
        new_range = _format_range(start + hunk[0][3], start + hunk[-1][4])
        lines.append(f"@@ -{old_range} +{new_range} @@")
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                lines += [f" {line}" for line in old[old_start:old_end]]
            else:
                lines += [f"-{line}" for line in old[old_start:old_end]]
                lines += [f"+{line}" for line in new[new_start:new_end]]
    return "\n".join(lines) + "\n"


def _split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _count_common_prefix(old: list[str], new: list[str]) -> int:
    """Return the number of leading lines that are equal in `old` and `new`."""
    mismatches = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(mismatches, min(len(old), len(new)))


def _format_range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
