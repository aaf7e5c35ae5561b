"""The schema of `.agentui/project.yaml`. A new key needs a field here and in `model.py`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from agentui.project.config.tool_lists import normalize_tool_name
from agentui.project.formats.validation import ConfigSection, Line, Lowered, OneOrMore, Separated
from agentui.protocol import durations
from agentui.protocol.states import Billing, Permission


def _create_pattern_validator(pattern: str, expected: str) -> AfterValidator:
    def validate(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must be {expected}")
        return value

    return AfterValidator(validate)


Id = Annotated[str, _create_pattern_validator(r"[\w-]{1,64}", "up to 64 letters, digits, _ and -")]
Host = Annotated[str, _create_pattern_validator(r"[\w.-]{1,64}", "the --name of a worker")]
Word = Annotated[str, _create_pattern_validator(r"[^\s\x00-][^\x00-\x1f]*", "a name on one line")]
PathText = Annotated[str, _create_pattern_validator(r"[^\x00]+", "a path")]
Command = Annotated[str, _create_pattern_validator(r"[^\x00]+", "a shell command")]
Duration = Annotated[
    float, BeforeValidator(durations.parse_duration, json_schema_input_type=float | str)
]
Tool = Annotated[str, AfterValidator(lambda word: normalize_tool_name(word) or word)]
Count = Annotated[int, Field(ge=1)]


class AgentConfig(ConfigSection):
    model_config = ConfigDict(extra="allow")  # `<engine>_model` depends on the engines

    id: Id
    role: Line = ""
    model: Annotated[str, Lowered] = "claude"
    effort: Annotated[Word, Lowered] | None = None
    instructions: str = ""
    system_prompt_file: PathText | None = None
    source: PathText | None = None
    cwd: PathText = "."
    parents: Annotated[tuple[str, ...], Separated] = ()
    permission: Annotated[Permission, Lowered] = "edit"
    allow: Annotated[tuple[str, ...], OneOrMore] = ()
    tools: Annotated[tuple[Tool, ...], Separated] | None = None
    billing: Annotated[Billing, Lowered] = "subscription"
    fallback: Annotated[tuple[str, ...], Separated] = ()
    skills: Annotated[tuple[str, ...], Separated] = ()
    parallel: Annotated[int, Field(ge=1, le=1000)] = 1
    conversation: Annotated[Literal["keep", "per_run"], Lowered] = "keep"
    isolation: Annotated[Literal["none", "worktree"], Lowered] = "none"
    merge: Annotated[Literal["manual", "auto"], Lowered] = "manual"
    setup: Command | None = None
    check: Command | None = None
    max_steps: Count = 50
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    json_output: bool = False
    context_window: Annotated[int, Field(ge=1000)] | None = None
    host: Annotated[Host, Lowered] | None = None


class ProjectConfig(ConfigSection):
    name: Line = ""
    slug: Annotated[Id, Lowered] | None = None
    description: Line = ""
    max_workers: Count = 8
    max_rounds: Annotated[int, Field(ge=0)] = 10
    max_tasks: Count = 200
    max_run_tokens: Count | None = None
    max_run_cost: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    stall_timeout: Duration = 900.0
    question_timeout: Annotated[Duration, Field(le=1e9)] = 1800.0
    questions_first: bool = False
    auto_resume: bool = False
    quality_gate: Annotated[Literal["off", "report", "strict"], Lowered] = "report"
    banned_phrases: Annotated[tuple[str, ...], OneOrMore] = ()
    imports: Annotated[tuple[PathText, ...], OneOrMore] = ()
    agents: tuple[AgentConfig, ...] = ()


AGENT_HINTS: dict[str, str | None] = {
    "groq_model": None,  # another vendor, one letter from grok
    "engine": "The engine is set with `model`.",
    "allowed_tools": "Did you mean `tools`?",
    "allowedtools": "Did you mean `tools`?",
}
PROJECT_HINTS = dict.fromkeys(AgentConfig.model_fields, "Indent it under one of the `agents`.")
