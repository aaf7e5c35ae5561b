"""Parses durations such as `90s` and `1h30m`."""

import re

_UNIT_SECONDS = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNIT_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_UNIT_SECONDS |= {"w": 7 * 86400, "week": 7 * 86400}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d+)?) *([a-z]*) *")


def parse_duration(value: object) -> float:
    """Return seconds. The ValueError's message is a predicate, to follow the value's name."""
    text = str(value).casefold()
    parts = [
        (amount, unit[:1] + unit[1:].removesuffix("s")) for amount, unit in _AMOUNT.findall(text)
    ]
    units = [unit for _, unit in parts]
    is_ambiguous = len(parts) > 1 and "" in units  # 1h30
    is_valid = (
        not _AMOUNT.sub("", text) and not text.endswith("ms") and _UNIT_SECONDS.keys() >= {*units}
    )
    total = (
        sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
        if is_valid and not is_ambiguous
        else 0
    )
    if not total:
        raise ValueError("must be a duration such as 90s, 15m or 1h30m")
    return total
