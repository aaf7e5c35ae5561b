"""For `generate_state.py`: records with every field set, and the check that none is missed."""

import itertools
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from agentui.protocol import events, records
from agentui.store import schedules

PROJECT = "archive"  # not in the registry, so that no server acts on these records
RUN = "a" * 16

_numbers = itertools.count(1)


def get_default(field):
    return field.default if field.default_factory is MISSING else field.default_factory()


def create_value(kind, name, default=MISSING):
    """Create a value of type `kind` that differs from `default`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Union:
        return create_value(next(item for item in arguments if item is not NoneType), name, default)
    if origin is Literal:
        return next((value for value in reversed(arguments) if value != default), default)
    if origin is list:
        return [create_value(arguments[0], name)]
    if origin is dict:
        return {f"{name} key": create_value(arguments[1], name)}
    if is_dataclass(kind):
        return create_record(kind)
    if kind is bool:
        return default is not True
    if kind in (str, Any):
        return f"{name} {next(_numbers)} é連"
    return {int: next(_numbers), float: next(_numbers) + 0.5}[kind]


def create_record(kind, **overrides):
    hints = get_type_hints(kind)
    values = {
        field.name: create_value(hints[field.name], field.name, get_default(field))
        for field in fields(kind)
    }
    return kind(**values | overrides)


def store_populated_records(store, root):
    """Store the values that no scenario leaves behind, such as those that last for one turn."""
    envelope = {"project": PROJECT, "run": RUN, "task": RUN, "conversation": RUN}
    paths = {"path": str(root / "worktree"), "checkout": str(root)}
    for kind in get_args(events.Event):
        if kind not in (events.Delta, events.TagSeen, events.Reset):
            store.append(create_record(kind, **envelope))
    store.save(create_record(records.Task, **envelope, id=RUN))
    store.save(create_record(records.Conversation, project=PROJECT, id=RUN))
    store.save(create_record(records.Node, **envelope))
    store.save(create_record(records.Worktree, **envelope, **paths, removed=False))
    timing = create_record(events.Timing, cron="0 9 * * 1-5", timezone="Asia/Tokyo")
    schedule = create_record(
        records.Schedule, **envelope, root=str(root), state="done", timing=timing
    )
    schedules.put(store, schedule)
    schedules.record(store, schedule.id, create_record(records.PastRun, task=RUN))


def find_default_fields(values):
    """Name the fields that have their default in all of `values`, at any depth."""
    all_fields, set_fields, pending = set(), set(), list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list | tuple):
            pending += value.values() if isinstance(value, dict) else value
        elif is_dataclass(value):
            for field in fields(value):
                name = f"{type(value).__name__}.{field.name}"
                all_fields.add(name)
                pending.append(getattr(value, field.name))
                if pending[-1] != get_default(field):
                    set_fields.add(name)
    return {name for name in all_fields - set_fields if not name.endswith(".type")}
