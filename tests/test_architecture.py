"""Rules of the source tree that import-linter cannot express."""

import ast
from pathlib import Path

import agentui

SOURCE_DIRECTORY = Path(agentui.__file__).parent
CONTROL_FIELDS = {
    *("needs_turn", "skip_child_wait", "end_state", "interruption_reason", "feedback", "until"),
    *("pending_form", "wait_needs_approval", "waits_for_reserve", "ignores_reserve", "plan_mode"),
}


def list_modules(matches_node):
    return {
        str(file.relative_to(SOURCE_DIRECTORY))
        for file in SOURCE_DIRECTORY.rglob("*.py")
        if any(map(matches_node, ast.walk(ast.parse(file.read_bytes()))))
    }


def test_one_module_assigns_the_control_fields_of_a_task():
    def assigns_control_field(node):
        return (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and node.attr in CONTROL_FIELDS
            and ast.unparse(node.value) != "self"
        )

    assert list_modules(assigns_control_field) == {"core/tasks/transitions.py"}


def test_only_the_tasks_package_starts_turns():
    modules = list_modules(lambda node: getattr(node, "attr", None) == "start_ready_turns")
    assert {str(Path(module).parent) for module in modules} == {"core/tasks"}
