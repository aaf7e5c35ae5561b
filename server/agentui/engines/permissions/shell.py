"""Parse a shell script into simple commands whose arguments are known without running it.

tree-sitter gives the structure. It tolerates input that bash reads differently, so each token and
the whitespace between tokens must also match a subset on which sh, bash and zsh agree.
"""

import re
from dataclasses import dataclass
from functools import cache

lazy import tree_sitter
lazy import tree_sitter_bash

MAX_SCRIPT_LENGTH = 20_000  # characters

_CONTAINER_TYPES = {"program", "list", "pipeline", "redirected_statement", "command"}
_WORD_TYPES = {"command_name", "word", "number", "string", "raw_string", "concatenation"}
_OPERATORS = {"&&", "||", "|", ";"}
_UNSUPPORTED_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_HARMLESS_REDIRECTION = re.compile(r"2>&1|1?>&2|[12]?> ?/dev/null")
_WORD_SEGMENT = re.compile(
    r"""
      (?P<unquoted>
          [\w@%+:,./-]
        | (?<=.)=            # zsh expands a leading `=`
        | (?<=[\w^])~        # as in HEAD~1; a shell expands `~` at the start and after `=` or `:`
        | (?<=HEAD)\^+       # elsewhere `^` is a glob under zsh's EXTENDED_GLOB
        | ^!\Z
      )
    | \\(?P<escaped>[^\n])
    | '(?P<single_quoted>[^']*)'
    | "(?P<double_quoted>(?:[^"`$\\]|\\[^\n!])*+\$?)"
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class SimpleCommand:
    operator: str  # what joins it to the previous command: `&&`, `||`, `|` or `;`
    argv: tuple[str, ...]  # unquoted, and including any leading `NAME=value`
    text: str  # as written, without redirections


class _UnsupportedSyntaxError(Exception):
    pass


def parse_script(script: str) -> list[SimpleCommand]:
    """Return no commands if `script` has an expansion or any other unsupported syntax."""
    if len(script) > MAX_SCRIPT_LENGTH or _UNSUPPORTED_CHARACTER.search(script):
        return []
    source = script.encode()
    root = tree_sitter.Parser(_load_language()).parse(source).root_node
    try:
        return [] if root.has_error else _build_commands(source, _list_tokens(root))
    except _UnsupportedSyntaxError:
        return []


@cache
def _load_language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_bash.language())


def _list_tokens(root: tree_sitter.Node) -> list[tree_sitter.Node]:
    tokens, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.type in _CONTAINER_TYPES:
            stack += reversed(node.children)
        else:
            tokens.append(node)
    return tokens


def _build_commands(source: bytes, tokens: list[tree_sitter.Node]) -> list[SimpleCommand]:
    groups: list[tuple[str, list[tree_sitter.Node]]] = [(";", [])]
    offset = 0
    for token in tokens:
        gap, offset = source[offset : token.start_byte], token.end_byte
        _require_supported(not gap.strip(b" \t\n"))
        if b"\n" in gap and groups[-1][1]:
            groups.append((";", []))
        if token.type in _OPERATORS:
            _require_supported(bool(groups[-1][1]))
            groups.append((token.type, []))
        else:
            _require_supported(bool(gap) or not groups[-1][1])
            groups[-1][1].append(token)
    _require_supported(not source[offset:].strip(b" \t\n"))
    if groups[-1] == (";", []):
        groups.pop()
    return [_build_command(source, operator, group) for operator, group in groups]


def _build_command(source: bytes, operator: str, tokens: list[tree_sitter.Node]) -> SimpleCommand:
    words = list(tokens)
    while words and words[-1].type == "file_redirect":
        redirection = source[slice(*words.pop().byte_range)].decode()
        _require_supported(bool(_HARMLESS_REDIRECTION.fullmatch(redirection)))
    _require_supported(any(word.type == "command_name" for word in words))
    _require_supported(
        all(word.type in _WORD_TYPES or word.type == "variable_assignment" for word in words)
    )
    argv = tuple(_unquote_word(source[slice(*word.byte_range)].decode()) for word in words)
    return SimpleCommand(operator, argv, source[words[0].start_byte : words[-1].end_byte].decode())


def _unquote_word(word: str) -> str:
    segments, offset = [], 0
    while offset < len(word):
        match = _WORD_SEGMENT.match(word, offset)
        if not (match and match.lastgroup):
            raise _UnsupportedSyntaxError
        segment, offset = match[match.lastgroup], match.end()
        if match.lastgroup == "double_quoted":
            segment = re.sub(r'\\([$`"\\])', r"\1", segment)
        segments.append(segment)
    return "".join(segments)


def _require_supported(condition: bool) -> None:
    if not condition:
        raise _UnsupportedSyntaxError
