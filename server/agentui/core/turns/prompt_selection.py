"""Selects the rules and the suggested workers for a turn from its task's text.

Instructions stay the same from turn to turn, so that a vendor's prompt cache holds them.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from agentui.project.model import Agent, Rule
from agentui.protocol.text import summarize_line

MAX_ROSTER = 6_000  # characters of roles in an agent's instructions
MAX_ROLE = 300
MIN_ROLE = 60  # less says nothing, so then the roster has only ids
MAX_FITTING = 8
MAX_READ = 20_000  # characters of a task that are compared with roles


def get_role_length(children: Sequence[Agent]) -> int:
    """How much of each role its parent's roster shows: 0 for none."""
    if sum(min(len(child.role), MAX_ROLE) for child in children) <= MAX_ROSTER:
        return MAX_ROLE
    share = MAX_ROSTER // len(children)
    return share if share >= MIN_ROLE else 0


def suggest_workers(children: Sequence[Agent], text: str) -> list[tuple[str, str]]:
    """If the roster has only ids: the id and role of those that share the rarest words with it."""
    if get_role_length(children):
        return []
    task_stems = _extract_stems.__wrapped__(text[:MAX_READ])
    shared = [_extract_stems(f"{child.id} {child.role[:1000]}") & task_stems for child in children]
    counts = Counter(stem for stems in shared for stem in stems)
    scores = [sum(math.log(len(children) / counts[stem]) for stem in stems) for stems in shared]
    best = sorted(zip(scores, children, strict=True), key=lambda pair: -pair[0])[:MAX_FITTING]
    return [(child.id, summarize_line(child.role, MAX_ROLE)) for score, child in best if score > 0]


def select_triggered_rules(rules: Sequence[Rule], texts: Sequence[str]) -> list[Rule]:
    """A keyword counts as a whole word or its plural, in any letter case."""
    waiting = [rule for rule in rules if not rule.always]
    text = "\n".join(texts).casefold() if waiting else ""
    return [
        rule for rule in waiting if any(_contains_keyword(text, word) for word in rule.keywords)
    ]


def _contains_keyword(text: str, keyword: str) -> bool:
    words = keyword.casefold().split()
    if not words or words[0] not in text:
        return False
    phrase = r"\s+".join(map(re.escape, words))
    # Only Latin letters mark a word's edge: Chinese and Japanese have no spaces.
    before = r"(?<![a-z0-9\u00c0-\u024f])" if re.match(r"[a-z0-9@]", words[0]) else ""
    after = r"(?:e?s)?(?![a-z0-9\u00c0-\u024f])" if re.match(r"[a-z0-9]", words[-1][-1]) else ""
    return bool(re.search(before + phrase + after, text))


@lru_cache(maxsize=4096)
def _extract_stems(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]{2,}", text.casefold())
    return frozenset(word.removesuffix("s")[:6] for word in words)
