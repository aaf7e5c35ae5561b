"""The released interface may grow, but nothing in it is removed or renamed."""

import json

from tests.compatibility.interface import REQUIRED, SNAPSHOT, describe_interface, list_facts

# The facts that were broken on purpose. Each has its upgrade step in CHANGELOG.md.
INTENDED_CHANGES = set()
# The snapshot saw `TaskTree` through pydantic's `__init__(*args, **kwargs)`, which took the same
# required keywords that the plain dataclass now declares.
WRAPPER_SIGNATURE_FACTS = {
    "agentui.TaskTree > __dataclass_self__",
    "agentui.TaskTree > __dataclass_self__ is at position 0",
    "agentui.TaskTree takes variadic keyword arguments",
    "agentui.TaskTree takes variadic positional arguments",
    *(
        f"agentui.TaskTree > {name} (required)"
        for name in ("id", "prompt", "attachments", "result", "artifacts", "children")
    ),
}


def find_breaking_changes(released, current):
    """List what is gone, and what a caller of something released must now also supply."""
    removed = {fact for fact in released - current if not fact.endswith(REQUIRED)}
    newly_required = {
        fact
        for fact in current - released
        if fact.endswith(REQUIRED) and fact.rpartition(" > ")[0] in released
    }
    return removed | newly_required


def test_the_released_interface_is_intact(server, openai_model):
    released = list_facts(json.loads(SNAPSHOT.read_text()))
    current = list_facts(describe_interface(server, openai_model))
    changes = find_breaking_changes(released, current) - WRAPPER_SIGNATURE_FACTS
    assert changes == INTENDED_CHANGES, "\n".join(sorted(changes ^ INTENDED_CHANGES)[:50])


def test_an_addition_is_a_breaking_change_only_if_existing_callers_must_supply_it():
    released = {"run", "run > agent", f"run > agent{REQUIRED}", "stop"}
    added = {"run > mode", f"run > mode{REQUIRED}", "run > tag", "new", f"new > id{REQUIRED}"}
    changes = find_breaking_changes(released, {"run", "run > agent"} | added)
    assert changes == {"stop", f"run > mode{REQUIRED}"}
