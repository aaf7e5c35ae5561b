"""Classify a git command, whose output can hold any file of the repository at any revision."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from agentui.engines.permissions.credentials import is_credential_file, names_credential_file
from agentui.engines.permissions.options import Arguments, parse_arguments
from agentui.engines.permissions.paths import is_in_project, is_inside_project
from agentui.engines.permissions.repositories import is_repository_trusted
from agentui.engines.permissions.searches import Search, may_print_credentials
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks
from agentui.system.git import query_git

Access = Literal[
    "no_files",  # reads at most its standard input
    "project",  # only reads, and only in the project
    "credentials",  # the same, but may print a credential file
    "unknown",
]

MAX_INSPECTED_COMMITS = 1000

_DIFF_OPTIONS = """
    -bpsuwz -MU? --check --color? --compact-summary --diff-filter: --ignore-all-space
    --ignore-space-change --name-only --name-status --no-color --no-ext-diff --no-patch --no-renames
    --no-textconv --numstat --patch --relative --shortstat --stat? --summary --unified? --word-diff?
"""
_LOG_OPTIONS = """
    -#i -GnS: --abbrev-commit --after: --all --author: --before: --branches --date: --decorate?
    --first-parent --follow --format? --graph --grep: --max-count: --merges --no-decorate
    --no-merges --oneline --pretty? --reverse --since: --skip: --tags --until:
"""
# With one of these, an operand of `branch` or `tag` is a filter and not the name of a new ref.
_REF_FILTERS = ("--list", "--contains", "--merged", "--no-merged")
_REF_OPTIONS = f"{' '.join(_REF_FILTERS)} --format: --sort:"
_OPTIONS = {
    "blame": "-elsw -L: --date: --line-porcelain --porcelain",
    "branch": f"{_REF_OPTIONS} -arv --all --no-color --remotes --show-current",
    "check-ignore": "-qv",
    "describe": "--abbrev? --always --long --tags",
    "diff": f"{_DIFF_OPTIONS} --cached --exit-code --merge-base --quiet --staged",
    "grep": """-cEFhHiIlLnPqw -ABCe: --count --extended-regexp --files-with-matches
    --fixed-strings --ignore-case --line-number --name-only --no-color --word-regexp""",
    "log": _DIFF_OPTIONS + _LOG_OPTIONS,
    "ls-files": "-cdimostz --cached --deleted --exclude-standard --ignored --modified --others",
    "ls-tree": "-dlrtz --name-only",
    "merge-base": "--is-ancestor",
    "rev-list": "-# -n: --all --count --left-right --max-count: --no-merges",
    "rev-parse": """-q --abbrev-ref --git-dir --is-inside-work-tree --short? --show-toplevel
    --verify""",
    "shortlog": "-ens --all --no-merges --since:",
    "show": _DIFF_OPTIONS + _LOG_OPTIONS,
    "status": "-bsz -u? --branch --ignored? --porcelain? --short --untracked-files?",
    "tag": f"{_REF_OPTIONS} -l",
}
# Other forms write. `remote -v` would print a token in a URL.
_EXACT_COMMANDS = (["remote"], ["stash", "list"], ["worktree", "list"])
# These print lines of files, or test for a string in them.
_CONTENT_OPTIONS = ("-p", "-u", "-U", "--patch", "--unified", "--word-diff", "--check", "-G", "-S")
_SUMMARY_OPTIONS = (
    *("-s", "--no-patch", "--quiet", "--name-only", "--name-status"),
    *("--stat", "--numstat", "--shortstat", "--compact-summary", "--summary"),
)
_EXCLUDE_PATHSPECS = (":!", ":^", ":(exclude)")
_EMPTY_OPTION = re.compile(r"-.*=", re.DOTALL)
_COMMIT_MARKER = "\x01"


def classify_git_command(launch: LaunchConfig, cwd: Path, argv: Sequence[str]) -> Access:
    cwd, argv = _apply_global_options(cwd, argv)
    if not (argv and is_in_project(launch, cwd) and is_repository_trusted(launch, cwd)):
        return "unknown"
    if argv in _EXACT_COMMANDS:
        return "project"
    subcommand = argv[0]
    arguments = parse_arguments(_OPTIONS[subcommand], argv[1:]) if subcommand in _OPTIONS else None
    if arguments is None:
        return "unknown"
    # git looks for `--` before it parses options, and an empty value cannot be reattached.
    if {"", "--"} & {*arguments.separate_values} or any(map(_EMPTY_OPTION.fullmatch, argv)):
        return "unknown"
    if subcommand == "grep":
        return _classify_grep(cwd, argv, arguments)
    operands = [item for item in arguments.operands if not item.startswith(_EXCLUDE_PATHSPECS)]
    lists_refs = arguments.has_option("-l", *_REF_FILTERS) or not arguments.operands
    if subcommand in ("branch", "tag") and not lists_refs:
        return "unknown"
    if not is_inside_project(launch, operands, cwd):
        return "unknown"
    if any(":" in operand for operand in operands):
        is_plain_show = subcommand == "show" and operands == arguments.operands
        return _classify_objects(launch, cwd, operands) if is_plain_show else "unknown"
    if subcommand == "blame":
        return "credentials" if names_credential_file(cwd, operands) else "project"
    if subcommand in ("diff", "log", "show"):
        if not _are_commits_or_paths(cwd, operands):
            return "unknown"
        prints_patch = subcommand != "log" and not arguments.has_option(*_SUMMARY_OPTIONS)
        if prints_patch or arguments.has_option(*_CONTENT_OPTIONS):
            return _classify_patch(launch, cwd, argv, arguments)
    return "project"


def uses_trusted_repository(launch: LaunchConfig, cwd: Path, argv: Sequence[str]) -> bool:
    """For any git command. False if another global option could select the repository."""
    cwd, argv = _apply_global_options(cwd, argv)
    while argv[:1] == ["-c"]:
        cwd, argv = _apply_global_options(cwd, argv[2:])
    has_global_option = len(argv) > 1 and argv[0].startswith("-")
    return not has_global_option and is_repository_trusted(launch, cwd)


def _apply_global_options(cwd: Path, argv: Sequence[str]) -> tuple[Path, list[str]]:
    remaining = list(argv)
    while remaining and remaining[0] in ("--no-pager", "--no-optional-locks", "-P", "-C"):
        if remaining.pop(0) == "-C" and remaining:
            cwd = resolve_symlinks(cwd / remaining.pop(0))
    return cwd, remaining


def _classify_grep(cwd: Path, argv: list[str], arguments: Arguments) -> Access:
    """Support only a search of the work tree under `cwd`, assumed to cover every file in it."""
    pathspecs = argv[argv.index("--") + 1 :] if "--" in argv else []
    operands = arguments.operands[: len(arguments.operands) - len(pathspecs)]
    patterns = arguments.get_values("-e")
    if not patterns:
        patterns, operands = operands[:1], operands[1:]
    # Before `--` an operand is a revision. Without it, git refuses a name that is a path too.
    has_revision = any("--" in argv or not (cwd / operand).exists() for operand in operands)
    leaves_directory = any(
        path.startswith(("/", ":")) or ".." in path
        for path in (*operands, *pathspecs)
        if not path.startswith(_EXCLUDE_PATHSPECS)
    )
    has_only_exclusions = bool(pathspecs) and all(path.startswith(":") for path in pathspecs)
    if not patterns or has_revision or leaves_directory or has_only_exclusions:
        return "unknown"
    ignore_case = arguments.has_option("-i", "--ignore-case")
    search = Search(patterns=patterns, ignore_case=ignore_case, ignored=False)
    return "credentials" if may_print_credentials(cwd, ["."], search) else "project"


def _are_commits_or_paths(cwd: Path, operands: Sequence[str]) -> bool:
    """The hash of a blob or a tree names content without its path."""
    names = [name for operand in operands for name in re.split(r"\.\.\.?", operand.lstrip("^"))]
    if not (names := [name for name in names if name not in ("", "HEAD")]):
        return True
    query = "".join(f"{name}^{{}}\n" for name in names)
    types = query_git(cwd, "cat-file", "--batch-check=%(objecttype)", stdin=query)
    return types is not None and {"blob", "tree"}.isdisjoint(types.splitlines())


def _classify_objects(launch: LaunchConfig, cwd: Path, operands: Sequence[str]) -> Access:
    """For `git show REVISION:PATH`, where PATH is relative to the top level unless it has `./`."""
    matches = [re.fullmatch(r"([^:{]+):(.*)", operand) for operand in operands]
    objects = [(match[1], match[2]) for match in matches if match]
    top_level = _find_top_level(cwd)
    if len(objects) < len(operands) or top_level is None:
        return "unknown"
    if not _are_commits_or_paths(cwd, [revision for revision, _ in objects]):
        return "unknown"
    paths = [(cwd if path.startswith(("./", "../")) else top_level) / path for _, path in objects]
    return _classify_files(launch, paths)


def _classify_patch(
    launch: LaunchConfig, cwd: Path, argv: list[str], arguments: Arguments
) -> Access:
    """Classify the files that the patch would contain, as listed by `git --name-only`."""
    is_relative = arguments.has_option("--relative")
    base = cwd if is_relative else _find_top_level(cwd)
    # With `--no-renames`, which lists both names of a renamed file, a filter selects other files.
    if base is None or arguments.has_option("--diff-filter", "--graph"):
        return "unknown"
    limit = [] if argv[0] == "diff" else [f"--max-count={MAX_INSPECTED_COMMITS + 1}"]
    listing = ["--name-only", "-z", "--no-renames", *["--no-relative"] * (not is_relative)]
    listing += ["--format=%x01", "--no-show-signature"] if limit else []
    options = [
        f"{name}={value}" if name.startswith("--") and value else name.replace("#", "") + value
        for name, value in arguments.options
        if name not in (*_SUMMARY_OPTIONS, "--check", "--exit-code")
    ]
    operands = list(arguments.operands)
    if "--" in argv:
        operands.insert(len(operands) - len(argv[argv.index("--") + 1 :]), "--")
    output = query_git(cwd, argv[0], *limit, *options, *listing, *operands)
    names = [name.removeprefix("\n") for name in (output or "").split("\0")]
    if output is None or names.count(_COMMIT_MARKER) > MAX_INSPECTED_COMMITS:
        return "unknown"
    return _classify_files(launch, [base / name for name in set(names) - {"", _COMMIT_MARKER}])


def _classify_files(launch: LaunchConfig, paths: Sequence[Path]) -> Access:
    """git prints a symlink and not its target, so `paths` are compared as text."""
    normalized = [os.path.normpath(path) for path in paths]
    prefixes = tuple(f"{resolve_symlinks(directory)}/" for directory in (launch.root, launch.cwd))
    if not all(f"{path}/".startswith(prefixes) for path in normalized):
        return "unknown"
    return "credentials" if any(map(is_credential_file, normalized)) else "project"


def _find_top_level(cwd: Path) -> Path | None:
    output = query_git(cwd, "rev-parse", "--show-toplevel")
    return resolve_symlinks(output.removesuffix("\n")) if output else None
