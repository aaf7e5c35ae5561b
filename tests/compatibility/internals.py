"""Every internal name that these tests use. When one moves or is renamed, change it here."""

from pkgutil import resolve_name


def resolve_internal(name):
    return resolve_name(f"agentui.{name}")


STORE = "store.store:Store"
ENCODE, DECODE, DECODE_EVENT = (
    f"protocol.codec:{name}" for name in ("encode", "decode", "decode_event")
)

# The type that today's code decodes each JSON column as. None stands for any event.
COLUMN_TYPES = {
    ("events", "data"): None,
    ("drafts", "data"): None,
    ("open_questions", "data"): None,
    ("memories", "data"): None,
    ("tasks", "event"): None,
    ("tasks", "data"): "protocol.records:Task",
    ("conversations", "data"): "protocol.records:Conversation",
    ("nodes", "data"): "protocol.records:AgentState",
    ("worktrees", "data"): "protocol.records:Worktree",
    ("schedules", "data"): "protocol.records:Schedule",
    ("schedule_runs", "data"): "protocol.records:ScheduleRun",
}


def get_setting_types():
    """The type of each setting, by its key up to the first colon."""
    return {
        "trust": resolve_internal("core.catalog.trust_store:TrustRecord"),
        "slug": str,
        "visits": list[resolve_internal("core.catalog.unregistered:UnregisteredProject")],
        "trips": dict[str, resolve_internal("core.state.circuit_breakers:OpenCircuit")],
        "limits": dict[str, resolve_internal("protocol.events:Limits")],
        "outbox": list[resolve_internal("core.reporting.notifications:PendingNotification")],
        "proposals": list[resolve_internal("protocol.records:Schedule")],
        "refusals": list[list[str]],
        "scheduler": bool,
        "controller": str,
    }


# The types of the input formats that the OpenAPI document does not describe.
INPUT_TYPES = {
    "project.yaml": "project.config.schema:ProjectConfig",
    "registry.yaml": "project.config.registry:RegistryFile",
    "WebSocket request": "web.routes.websocket:Request",
}
TASK_FILE_KEYS = ("cli.task_file:OPTION_KEYS", "cli.task_file:LIMIT_KEYS")
