"""Classify a simple command: whether it only reads the project, and whether credentials."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from agentui.engines.permissions.credentials import names_credential_file
from agentui.engines.permissions.git_commands import Access, classify_git_command
from agentui.engines.permissions.options import Arguments, parse_arguments
from agentui.engines.permissions.paths import is_inside_project
from agentui.engines.permissions.searches import Search, may_print_credentials
from agentui.engines.permissions.shell import SimpleCommand
from agentui.protocol.turns import LaunchConfig

_SEARCH_OPTIONS = """
    -abcFHiloPqvwx -ABCem: --after-context: --before-context: --context: --regexp: --max-count:
    --count --files-with-matches --files-without-match --fixed-strings --ignore-case --invert-match
    --line-number --line-regexp --no-filename --no-messages --null --only-matching --quiet --text
    --with-filename --word-regexp
"""
# No listed option writes, runs a program, follows symlinks or takes a file to read.
_OPTIONS = {
    "cat": "-AbeEnstTv --number",
    "cut": "-s -bcdf: --delimiter: --fields:",
    "date": "-Ru -I? --iso-8601? --utc",
    "diff": "-abBiqsuwy -U: --brief --color? --unified?",
    "du": "-achkms -d: --max-depth:",
    "file": "-bi --brief --mime --mime-type",
    "grep": _SEARCH_OPTIONS
    + """-#EGhILnrs --color? --exclude: --exclude-dir: --extended-regexp --include: --perl-regexp
    --recursive""",
    "head": "-#qv -cn: --bytes: --lines:",
    "ls": "-1aAcdFfGghiklmnopRrSstu --all --almost-all --color? --group-directories-first",
    "nl": "-bnsvw:",
    "realpath": "",
    "rg": _SEARCH_OPTIONS
    + """-.0INnpSsUu -gMTt: --case-sensitive --color: --column --count-matches --files --glob:
    --heading --hidden --iglob: --json --max-columns: --max-depth: --multiline --no-config
    --no-heading --no-ignore --no-ignore-vcs --no-line-number --pcre2 --smart-case --sort: --stats
    --trim --type: --type-not: --vimgrep""",
    "sed": "-Enr",
    "sort": "-bfhnrsuV -kt:",
    "stat": "-c: --format:",
    "tail": "-#qv -cn: --bytes: --lines:",
    "tree": "-adfFhis -ILP: --dirsfirst --gitignore --noreport --prune",
    "uniq": "-cdiu",
    "wc": "-clLmw --bytes --chars --lines --words",
}
_NO_FILE_ACCESS = {"basename", "dirname", "echo", "pwd", "tr", "true", "uname", "which", "whoami"}
_METADATA_ONLY = {"du", "ls", "realpath", "stat", "tree", "wc"}
_SED_ADDRESS = r"(?:[0-9]+|\$|/[^/\\\[\n]*/)"
_SED_PRINT = re.compile(rf"(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?p(?:; ?|\Z))+")
_FIND_OPERATORS = {"!", "(", ")", "-a", "-and", "-not", "-o", "-or"}
_FIND_FLAGS = _FIND_OPERATORS | {"-depth", "-empty", "-ls", "-print", "-print0", "-prune", "-quit"}
_FIND_TESTS = {"-iname", "-ipath", "-iregex", "-maxdepth", "-mindepth", "-mmin", "-mtime", "-name"}
_FIND_TESTS |= {"-path", "-perm", "-printf", "-regex", "-size", "-type", "-wholename"}


def classify_command(launch: LaunchConfig, cwd: Path, command: SimpleCommand) -> Access:
    program, *argv = command.argv
    if program in _NO_FILE_ACCESS or command.argv[:2] == ("command", "-v"):
        return "no_files"
    if program == "git":
        return classify_git_command(launch, cwd, argv)
    if program == "find":
        return _classify_find(launch, cwd, argv)
    arguments = parse_arguments(_OPTIONS[program], argv) if program in _OPTIONS else None
    if arguments is None:
        return "unknown"
    if program in ("grep", "rg"):
        return _classify_search(launch, cwd, command, arguments)
    paths = arguments.operands
    if program == "date":  # any operand but `+FORMAT` sets the clock
        return "no_files" if all(operand.startswith("+") for operand in paths) else "unknown"
    # tree takes a value from the next argument, so it reads `-Lo 1 x` as `-L 1 -o x`.
    if program == "tree" and any(re.match(r"-\w*[ILP].", argument) for argument in argv):
        return "unknown"
    if program == "sed":
        if not (paths and _SED_PRINT.fullmatch(paths[0])):
            return "unknown"
        paths = paths[1:]
    writes_output_file = program == "uniq" and len(argv) > 1 and paths not in ([], argv[-1:])
    compares_directories = program == "diff" and any((cwd / path).is_dir() for path in paths)
    paths = [*paths, *_list_files_in_values(cwd, arguments)]
    if writes_output_file or compares_directories or not is_inside_project(launch, paths, cwd):
        return "unknown"
    if not paths and program not in ("du", "ls", "tree"):
        return "no_files"
    reads_credentials = program not in _METADATA_ONLY and names_credential_file(cwd, paths)
    return "credentials" if reads_credentials else "project"


def _list_files_in_values(cwd: Path, arguments: Arguments) -> list[str]:
    """BSD programs stop parsing options at the first operand, and would open these."""
    return [value for value in arguments.separate_values if (cwd / value).is_file()]


def _classify_find(launch: LaunchConfig, cwd: Path, argv: Sequence[str]) -> Access:
    paths: list[str] = []
    remaining, in_expression = iter(argv), False
    for argument in remaining:
        if argument in _FIND_TESTS:
            next(remaining, None)
        elif argument not in _FIND_FLAGS:
            if in_expression or argument.startswith("-"):
                return "unknown"
            paths.append(argument)
            continue
        in_expression = True
    return "project" if is_inside_project(launch, paths, cwd) else "unknown"


def _classify_search(
    launch: LaunchConfig, cwd: Path, command: SimpleCommand, arguments: Arguments
) -> Access:
    is_ripgrep, lists_files = command.argv[0] == "rg", arguments.has_option("--files")
    patterns, paths = arguments.get_values("-e", "--regexp"), arguments.operands
    if not patterns and not lists_files:
        patterns, paths = paths[:1], paths[1:]
    is_recursive = is_ripgrep or arguments.has_option("-r", "--recursive")
    if is_ripgrep and not (paths or lists_files) and command.operator == "|":
        return "no_files"
    if is_recursive:
        paths = paths or ["."]
    if not is_ripgrep:
        paths = [*paths, *_list_files_in_values(cwd, arguments)]
    if not is_inside_project(launch, paths, cwd):
        return "unknown"
    if lists_files:
        return "project"
    if not is_recursive:
        if not paths:
            return "no_files"
        return "credentials" if names_credential_file(cwd, paths) else "project"
    search = _describe_search(arguments, patterns, is_ripgrep=is_ripgrep)
    return "credentials" if may_print_credentials(cwd, paths, search) else "project"


def _describe_search(arguments: Arguments, patterns: list[str], *, is_ripgrep: bool) -> Search:
    # A ripgrep configuration file can hold any option.
    is_configured = is_ripgrep and bool(os.environ.get("RIPGREP_CONFIG_PATH"))
    skips_files = is_ripgrep and not is_configured
    unrestricted_count = len(arguments.get_values("-u"))
    case_options = ("-i", "--ignore-case", "-S", "--smart-case")
    hidden_options = ("-.", "--hidden", "-t", "--type")  # a type selects hidden files too
    ignored_options = ("-u", "--no-ignore", "--no-ignore-vcs")
    globs = arguments.get_values("-g", "--glob", "--iglob")
    if not arguments.has_option("--exclude"):  # after which grep searches files that match neither
        globs += [glob.replace("!", "?") for glob in arguments.get_values("--include")]
    return Search(
        patterns=None if arguments.has_option("-v", "--invert-match") else patterns,
        ignore_case=is_configured or arguments.has_option(*case_options),
        hidden=not skips_files or unrestricted_count > 1 or arguments.has_option(*hidden_options),
        ignored=not skips_files or arguments.has_option(*ignored_options),
        globs=globs,
        excluded_directories=[
            name for name in arguments.get_values("--exclude-dir") if "[" not in name
        ],
    )
