"""Generates random ids and unique names."""

import secrets
from collections.abc import Container
from itertools import count


def generate_id() -> str:
    return secrets.token_hex(8)


def to_lane_id(conversation_id: str, lane: int) -> str:
    """Return the id of one of an agent's `parallel` conversations. `conversation_id` is lane 1."""
    return f"{conversation_id}.{lane}"


def get_lane(conversation_id: str) -> int:
    suffix = conversation_id.partition(".")[2]
    return int(suffix) if suffix.isdecimal() else 1


def make_unique_name(preferred: str, taken: Container[str]) -> str:
    """Return `preferred`, or else `preferred-2` and so on.

    A lowercase name in `taken` matches any case.
    """
    names = (f"{preferred}-{number}" if number > 1 else preferred for number in count(1))
    return next(name for name in names if name not in taken and name.casefold() not in taken)
