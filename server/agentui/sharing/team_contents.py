"""Collects a team's agents, rules, workflows and skills for packing or export."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentui.project.config import agent_metadata
from agentui.project.formats.yaml_edit import format_inline
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions import search_paths, skills, workflows
from agentui.project.instructions.workflows import Workflow
from agentui.project.model import Agent, Project, Rule, Skill
from agentui.protocol.ids import make_unique_name
from agentui.sharing.file_tree import File, FileTree, read_tree
from agentui.sharing.install import to_directory_name


@dataclass(frozen=True)
class TeamContents:
    """Each mapping's keys are unique names that are valid as file names and in every editor."""

    project: Project
    agents: dict[str, Agent]
    rules: dict[str, Rule]
    workflows: dict[str, tuple[Path, Workflow]]  # excludes the built-in workflows
    skills: dict[str, Skill]


def collect_team_contents(project: Project) -> TeamContents:
    """Collect `project`'s contents. A user-level skill is included only if an agent uses it."""
    workflows_by_name: dict[str, tuple[Path, Workflow]] = {}
    for directory, file in search_paths.iter_documents(project, *workflows.DIRECTORIES):
        with suppress(FileError):  # `project.warnings` reports it
            workflow = workflows.read_workflow(directory, file)
            workflows_by_name.setdefault(workflow.name, (file, workflow))
    user_directories = [Path.home() / name for name in skills.DIRECTORIES]
    all_skills = skills.find_skills(project.root, project.root, project.imports).values()
    project_skills = [
        skill
        for skill in all_skills
        if not any(map(skill.directory.is_relative_to, user_directories))
    ]
    used_skills = [skill for agent in project.agents for skill in agent.skill_texts]
    return TeamContents(
        project,
        _assign_unique_names([(agent.id, agent) for agent in project.agents]),
        _assign_unique_names([(rule.name, rule) for rule in project.rules]),
        _assign_unique_names(list(workflows_by_name.items())),
        _assign_unique_names(
            [(skill.name, skill) for skill in dict.fromkeys([*used_skills, *project_skills])]
        ),
    )


def _assign_unique_names[T](pairs: list[tuple[str, T]]) -> dict[str, T]:
    values_by_name: dict[str, T] = {}
    for raw_name, value in pairs:
        values_by_name[
            make_unique_name(to_directory_name(raw_name)[:60].rstrip("-"), values_by_name)
        ] = value
    return values_by_name


def read_skill_tree(skill: Skill) -> FileTree:
    """Return the files of `skill`. A single-file skill becomes a directory with a `SKILL.md`."""
    for file in skill.directory.glob(skills.FILE, case_sensitive=False):
        if skills.read_skill(file) == skill:
            tree = read_tree(skill.directory)
            tree[skills.FILE] = tree.pop(file.name)
            return tree
    keys = {"name": skill.name, "description": skill.description or skill.name}
    return {skills.FILE: render_markdown_file(keys, skill.body)}


def render_markdown_file(keys: dict[str, Any], body: str) -> File:
    """Render `keys` as front matter above `body`. Keys with None or "" are omitted."""
    lines = [
        f"{key}: {str(value).lower() if isinstance(value, bool) else format_inline(value)}\n"
        for key, value in keys.items()
        if value is not None and value != ""
    ]
    front_matter = f"---\n{''.join(lines)}---\n" if lines else ""
    return File(f"{front_matter}{body.strip()}\n".encode())


def describe_agent(agent: Agent) -> str:
    return agent.role or f"The agent {agent.id}"


def render_agent_file(team: TeamContents, name: str) -> File:
    """Render the agent `name` in Claude Code's format, which `import` can read back."""
    agent = team.agents[name]
    keys = {
        "name": name,
        "description": describe_agent(agent),
        "tools": None if agent.tools is None else [tool for tool in agent.tools if "(" not in tool],
        "model": agent.models.get("claude"),
        "effort": agent.effort,
        # Claude Code's `acceptEdits` allows more than `edit` does.
        "permissionMode": {"plan": "plan", "ask": "default"}.get(agent.permission),
        "skills": list(agent.skills) or None,
        agent_metadata.KEY: agent_metadata.build_metadata(team.project, agent),
    }
    return render_markdown_file(keys, agent.instructions)


def list_unexported_settings(project: Project) -> list[str]:
    agent_ids_by_key: dict[str, list[str]] = {}
    for agent in project.agents:
        for key in agent_metadata.list_unexported_keys(project, agent):
            agent_ids_by_key.setdefault(key, []).append(agent.id)
    return [
        f"Only project.yaml can hold `{key}`, so it is left out for {', '.join(ids)}."
        for key, ids in agent_ids_by_key.items()
    ]
