"""Converts a team to each editor's format. Coarser editor permissions round down to fewer tools."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentui.project.instructions import search_paths, workflows
from agentui.project.instructions.workflows import Workflow
from agentui.project.model import Agent, Rule
from agentui.sharing.file_tree import File, FileTree, prefix_paths
from agentui.sharing.team_contents import (
    TeamContents,
    describe_agent,
    list_unexported_settings,
    read_skill_tree,
    render_agent_file,
    render_markdown_file,
)
from agentui.system.resources import TEMPLATES

WINDSURF_LIMIT = 12_000  # characters in a rule or a workflow

_ROO_BUILT_IN_MODES = (
    "architect",
    "code",
    "ask",
    "debug",
    "orchestrator",
)  # Roo's own; never override
_DEVIN_TOOLS = {"Read": "read", "Grep": "grep", "Glob": "glob", "Edit": "edit", "Bash": "exec"}


@dataclass
class EditorExport:
    files: FileTree = field(default_factory=dict)
    mcp_file: str = ""
    mcp_entry: dict[str, Any] = field(
        default_factory=lambda: {"command": "agentui", "args": ["mcp"]}
    )
    modes: list[dict[str, Any]] = field(default_factory=list)  # for `.roomodes`
    notes: list[str] = field(default_factory=list)


def export_claude(team: TeamContents) -> EditorExport:
    export, editor_directory = EditorExport(mcp_file=".mcp.json"), team.project.root / ".claude"
    export.mcp_entry = {"type": "stdio", **export.mcp_entry}
    for name, agent in team.agents.items():
        if not (agent.imported and _is_within(agent.prompt_file, editor_directory / "agents")):
            export.files[f".claude/agents/{name}.md"] = render_agent_file(team, name)
            if any(tool.startswith("Bash(") for tool in agent.tools or ()):
                export.notes.append(f"{agent.id} gets no Bash, which Claude Code gives only whole.")
    for name, rule in _iter_rules(team, editor_directory):
        if rule.always or rule.globs:
            keys = {"paths": None if rule.always else list(rule.globs)}
            export.files[f".claude/rules/{name}.md"] = render_markdown_file(keys, rule.text)
        else:
            export.files |= _export_rule_as_skill(".claude", name, rule, export)
    for name, workflow in _iter_workflows(team, editor_directory / "commands"):
        body = workflow.convert_placeholders("$ARGUMENTS", lambda index: f"$ARGUMENTS[{index}]")
        export.files[f".claude/commands/{name}.md"] = render_markdown_file(
            _build_command_keys(workflow), body
        )
    return _add_skills_and_notes(export, team, ".claude")


def export_cursor(team: TeamContents) -> EditorExport:
    export, editor_directory = (
        EditorExport(mcp_file=".cursor/mcp.json"),
        team.project.root / ".cursor",
    )
    export.mcp_entry = {
        "type": "stdio",
        "command": "agentui",
        "args": ["mcp", "-p", "${workspaceFolder}"],
    }
    for name, agent in team.agents.items():
        readonly = not (
            _can_use_tool(agent, "Bash")
            and (_can_use_tool(agent, "Edit") or _can_use_tool(agent, "Write"))
        )
        keys = {
            "name": name,
            "description": describe_agent(agent),
            "model": "inherit",
            "readonly": readonly,
        }
        if not _is_within(agent.prompt_file, editor_directory / "agents"):
            export.files[f".cursor/agents/{name}.md"] = render_markdown_file(
                keys, _render_instructions(agent)
            )
            if agent.tools is not None:
                export.notes.append(
                    f"{agent.id} has a `tools` list, and Cursor has only `readonly`,"
                    f" which is {'on' if readonly else 'off'}."
                )
    for name, rule in _iter_rules(team, editor_directory):
        globs = "" if rule.always else _join_globs(rule.globs)
        # Cursor splits `globs` itself, and would read quotes as part of a pattern.
        front_matter = (
            f"description: {'' if rule.always or globs else _describe_condition(rule)}".strip()
        )
        front_matter += f"\nglobs: {globs}".rstrip() + f"\nalwaysApply: {str(rule.always).lower()}"
        export.files[f".cursor/rules/{name}.mdc"] = File(
            f"---\n{front_matter}\n---\n{rule.text}\n".encode()
        )
    for name, workflow in _iter_workflows(team, editor_directory / "commands"):
        export.files[f".cursor/commands/{name}.md"] = render_markdown_file(
            {}, _render_placeholders_as_prose(workflow)
        )
    return _add_skills_and_notes(export, team, ".cursor")


def export_windsurf(team: TeamContents) -> EditorExport:
    """Windsurf is now Devin Desktop. It reads `.windsurf`, but agents and MCP only in `.devin`."""
    export, editor_directory = (
        EditorExport(mcp_file=".devin/mcp_config.json"),
        team.project.root / ".windsurf",
    )
    for name, agent in team.agents.items():
        keys: dict[str, Any] = {"name": name, "description": describe_agent(agent)}
        if agent.tools is not None or agent.permission == "plan":
            keys["allowed-tools"] = [
                devin_tool
                for tool, devin_tool in _DEVIN_TOOLS.items()
                if _can_use_tool(agent, tool)
            ]
        export.files[f".devin/agents/{name}/AGENT.md"] = render_markdown_file(
            keys, _render_instructions(agent)
        )
    for name, rule in _iter_rules(team, editor_directory):
        if rule.always:
            keys = {"trigger": "always_on"}
        elif rule.globs:
            keys = {"trigger": "glob", "globs": _join_globs(rule.globs)}
        else:
            condition = _describe_condition(rule)
            keys = {
                "trigger": "model_decision" if condition else "manual",
                "description": condition,
            }
            keys["keywords"] = list(rule.keywords[:-1]) or None  # for `import`
        export.files[f".windsurf/rules/{name}.md"] = render_markdown_file(keys, rule.text)
    for name, workflow in _iter_workflows(team, editor_directory / "workflows"):
        keys = {"description": workflow.description}
        export.files[f".windsurf/workflows/{name}.md"] = render_markdown_file(
            keys, _render_placeholders_as_prose(workflow)
        )
    export.notes += (
        f"{path} exceeds Windsurf's limit of {WINDSURF_LIMIT:,} characters. Split its source."
        for path, file in export.files.items()
        if path.startswith(".windsurf") and len(file.data.decode()) > WINDSURF_LIMIT
    )
    return _add_skills_and_notes(export, team, ".windsurf")


def export_roo(team: TeamContents) -> EditorExport:
    export, editor_directory = EditorExport(mcp_file=".roo/mcp.json"), team.project.root / ".roo"
    for number, (name, agent) in enumerate(team.agents.items(), 1):
        groups = {
            "read": _can_use_tool(agent, "Read"),
            "edit": _can_use_tool(agent, "Edit") and _can_use_tool(agent, "Write"),
            "command": _can_use_tool(agent, "Bash"),
            "mcp": agent.tools is None and agent.permission != "plan",
        }
        slug = name if name.isascii() else f"agent-{number}"
        export.modes.append(
            {
                "slug": f"agentui-{slug}" if slug in _ROO_BUILT_IN_MODES else slug,
                "name": agent.id,
                "description": describe_agent(agent),
                "whenToUse": describe_agent(agent),
                "roleDefinition": _render_instructions(agent),
                "groups": [group for group, is_allowed in groups.items() if is_allowed],
            }
        )
    for name, rule in _iter_rules(team, editor_directory):
        if rule.always:
            export.files[f".roo/rules/{name}.md"] = render_markdown_file({}, rule.text)
        else:
            export.files |= _export_rule_as_skill(".roo", name, rule, export)
    for name, workflow in _iter_workflows(team, editor_directory / "commands"):
        file = render_markdown_file(
            _build_command_keys(workflow), _render_placeholders_as_prose(workflow)
        )
        export.files[f".roo/commands/{name}.md"] = file
    return _add_skills_and_notes(export, team, ".roo")


EDITORS: dict[str, Callable[[TeamContents], EditorExport]] = {
    "claude": export_claude,
    "cursor": export_cursor,
    "windsurf": export_windsurf,
    "roo": export_roo,
}


def _add_skills_and_notes(
    export: EditorExport, team: TeamContents, editor_directory: str
) -> EditorExport:
    for name, skill in team.skills.items():
        if not _is_within(skill.directory, team.project.root / editor_directory / "skills"):
            export.files |= prefix_paths(
                f"{editor_directory}/skills/{name}", read_skill_tree(skill)
            )
    export.notes += list_unexported_settings(team.project)
    return export


def _is_within(path: Path | None, directory: Path) -> bool:
    """Whether `path` is in `directory`, in which case the editor reads the source file itself."""
    return path is not None and path.is_relative_to(directory)


def _can_use_tool(agent: Agent, tool: str) -> bool:
    if agent.permission == "plan" and tool in ("Edit", "Write", "Bash"):
        return False
    return agent.tools is None or tool in agent.tools


def _render_instructions(agent: Agent) -> str:
    skills = ", ".join(skill.name for skill in agent.skill_texts)
    text = agent.instructions.strip() or describe_agent(agent)
    return f"{text}\n\nUse these skills: {skills}." if skills else text


def _iter_rules(team: TeamContents, editor_directory: Path) -> Iterator[tuple[str, Rule]]:
    return (
        pair
        for pair in team.rules.items()
        if not _is_within(pair[1].file, editor_directory / "rules")
    )


def _describe_condition(rule: Rule) -> str:
    """Describe when `rule` applies. Return "" if it applies only when it is named."""
    if keywords := rule.keywords[:-1]:
        return f"Use when the task mentions {', '.join(keywords)}"
    return f"Use for {rule.when}" if rule.when and rule.globs else rule.when


def _join_globs(globs: tuple[str, ...]) -> str:
    """Join `globs` with commas. Braces are expanded, since the editor splits at every comma."""
    patterns = list(globs)
    for _ in range(3):
        matches = ((glob, re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", glob)) for glob in patterns)
        patterns = [
            pattern
            for glob, match in matches
            for pattern in (
                [match[1] + part + match[3] for part in match[2].split(",")] if match else [glob]
            )
        ]
    return ",".join(patterns)


def _export_rule_as_skill(
    editor_directory: str, name: str, rule: Rule, export: EditorExport
) -> FileTree:
    """Export a conditional `rule` as a skill, since the editor adds its rules to every prompt."""
    export.notes.append(f"The rule {rule.name} is conditional, so it is the skill rule-{name}.")
    condition = _describe_condition(rule) or f"Use only when asked for the rule {rule.name}"
    keys = {"name": f"rule-{name}", "description": condition}
    return {
        f"{editor_directory}/skills/rule-{name}/SKILL.md": render_markdown_file(keys, rule.text)
    }


def _iter_workflows(team: TeamContents, directory: Path) -> Iterator[tuple[str, Workflow]]:
    """Yield the workflows to export, by name.

    Built-in ones get a prefix, so that they do not override the editor's own /review or /debug.
    """
    for name, (file, workflow) in team.workflows.items():
        if not _is_within(file, directory):
            yield name, workflow
    built_in_directory = TEMPLATES / "workflows"
    for file in search_paths.list_files(built_in_directory):
        if not team.workflows.keys() & {file.stem, f"agentui-{file.stem}"}:
            yield f"agentui-{file.stem}", workflows.read_workflow(built_in_directory, file)


def _build_command_keys(workflow: Workflow) -> dict[str, str]:
    return {"description": workflow.description, "argument-hint": workflow.hint}


def _render_placeholders_as_prose(workflow: Workflow) -> str:
    """Return the body with its placeholders as prose, for an editor that substitutes none."""
    return workflow.convert_placeholders(
        "(the text after the command)", lambda index: f"(word {index + 1} after the command)"
    )
