"""Steps in a cron line. A step counts within its field and restarts with it, so it is no interval.

`*/45` in the minute field matches minutes 0 and 45, and `*/90` only minute 0.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

lazy import cronsim

from agentui.protocol.errors import Invalid

MAX_LISTED_VALUES = 6


@dataclass(frozen=True)
class _Field:
    name: str
    attribute: str  # of `CronSim`
    period: int | None  # values in one cycle; none if cycles differ in length
    unit: str  # of the equivalent `every`
    units_per_step: int = 1


_FIELDS = (
    _Field("minute", "minutes", 60, "m"),
    _Field("hour", "hours", 24, "h"),
    _Field("day-of-month", "days", None, "d"),
    _Field("month", "months", 12, "d", 30),
    _Field("day-of-week", "weekdays", 7, "d"),
)


@dataclass(frozen=True)
class _UnevenStep:
    """A term whose matches are not always `step` apart."""

    step: int
    values: list[int]


def check_steps(line: str) -> None:
    """Raise `Invalid` if a step in the valid cron `line` reads as an interval, and is none."""
    for field, text in zip(_FIELDS, line.split(), strict=True):
        for term in text.split(","):
            uneven = _find_uneven_step(field, term)
            # `*/2` is the usual way to write the odd days of a month, and is described as that.
            if uneven and (len(uneven.values) == 1 or field.name in ("minute", "hour")):
                values = ",".join(map(str, uneven.values))
                raise Invalid(
                    f"`{term}` in the {field.name} field matches only {values}, since a cron step"
                    f" restarts with its field. For a fixed interval, use `every` with"
                    f" {uneven.step * field.units_per_step}{field.unit} instead of `cron`."
                    f" For those times, write `{values}`."
                )


def describe_line(line: str) -> str:
    """The times at which `line` runs, in English. A stored line may fail `check_steps`."""
    texts = line.split()
    explicit = [
        ",".join(_make_explicit(field, term) for term in text.split(","))
        for field, text in zip(_FIELDS, texts, strict=True)
    ]
    description = cronsim.CronSim(" ".join(explicit), datetime.now(UTC)).explain()
    if texts[2].startswith("*") or texts[4].startswith("*"):
        # A leading star means that both day fields must match, and `explicit` may have lost it.
        description = description.replace(" and on ", " if it's on ")
    return description


def _make_explicit(field: _Field, term: str) -> str:
    if not (uneven := _find_uneven_step(field, term)):
        return term
    if len(uneven.values) > MAX_LISTED_VALUES:
        first, second, *_, last = uneven.values  # cronsim omits the bounds of a full range
        return f"{first},{second}-{last}/{uneven.step}"
    return ",".join(map(str, uneven.values))


def _find_uneven_step(field: _Field, term: str) -> _UnevenStep | None:
    start, _, step_text = term.partition("/")
    step = int(step_text or 1)
    if step == 1 or ("L" in start.upper() and field.name == "day-of-month"):
        return None
    values = _list_values(field, term)
    if len(values) == 1:
        is_even = step == field.period
    else:  # a range is described with its bounds, unless it is the whole field
        is_bounded = "-" in start and _list_values(field, start) != _list_values(field, "*")
        is_even = is_bounded or (field.period is not None and field.period % step == 0)
    return None if is_even else _UnevenStep(step, values)


def _list_values(field: _Field, term: str) -> list[int]:
    line = " ".join(term if other is field else "*" for other in _FIELDS)
    matches = getattr(cronsim.CronSim(line, datetime.now(UTC)), field.attribute)
    return sorted({value % 7 for value in matches} if field.name == "day-of-week" else matches)
