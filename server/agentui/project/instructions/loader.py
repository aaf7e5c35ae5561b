"""Loads a project's rules and its agents' skills."""

import os
from dataclasses import replace
from pathlib import Path

from agentui.project.config.loader import MAX_WARNINGS
from agentui.project.formats.yaml_tree import FileError, normalize_key
from agentui.project.instructions import search_paths, skills, workflows
from agentui.project.instructions.rules import read_rule
from agentui.project.model import Agent, Project, Rule, Skill


def load_rules_and_skills(project: Project) -> Project:
    """Return `project` with its rules and skills. An invalid file is a warning, not an error."""
    warnings: list[str] = []
    rules: dict[str, Rule] = {}  # by text, since users copy one rule for several editors
    for directory, file in search_paths.iter_documents(project, "rules", *workflows.DIRECTORIES):
        try:
            if directory.name == "rules":
                rule = read_rule(file)
                rules.setdefault(rule.text, rule)
            else:
                workflows.read_workflow(directory, file)
        except FileError as error:
            warnings.append(str(error))
    skills_by_cwd = {cwd: _index_skills(project, cwd) for cwd in _list_cwds_with_skills(project)}

    def attach_skills(agent: Agent) -> Agent:
        skills_by_name = {
            name: skills_by_cwd[agent.cwd].get(normalize_key(name)) for name in agent.skills
        }
        if missing := ", ".join(name for name, skill in skills_by_name.items() if not skill):
            warnings.append(f"{agent.id} goes without skills that are not found: {missing}.")
        return replace(
            agent, skill_texts=tuple(dict.fromkeys(filter(None, skills_by_name.values())))
        )

    agents = tuple(attach_skills(agent) if agent.skills else agent for agent in project.agents)
    all_warnings = (*project.warnings, *warnings)[:MAX_WARNINGS]
    return replace(project, agents=agents, rules=tuple(rules.values()), warnings=all_warnings)


def list_watched_directories(project: Project) -> set[Path]:
    """Return the directories, existing or not, whose contents affect the rules and skills."""
    directories = {
        search_directory / "rules"
        for search_directory, _ in search_paths.list_search_directories(project)
    }
    for cwd in _list_cwds_with_skills(project):
        skill_directories = skills.list_skill_directories(project.root, cwd, project.imports)
        directories |= {
            directory for directory, _ in skill_directories if _should_watch(project, directory)
        }
    patterns = {
        directory: "**/" if directory.name == "rules" else "*/" for directory in directories
    }
    nested = {
        file.parent for directory in directories for file in skills.list_skill_files(directory)
    }
    return directories.union(
        nested, *(directory.glob(pattern) for directory, pattern in patterns.items())
    )


def _should_watch(project: Project, directory: Path) -> bool:
    """False for a missing user-level `directory`, which would need a watch on all of `~`."""
    return directory.is_relative_to(project.root) or os.path.isdir(directory)  # noqa: PTH112


def _list_cwds_with_skills(project: Project) -> set[Path]:
    return {agent.cwd for agent in project.agents if agent.skills}


def _index_skills(project: Project, cwd: Path) -> dict[str, Skill]:
    """Return the skills for `cwd`, by normalized name and by normalized directory name."""
    by_name = skills.find_skills(project.root, cwd, project.imports)
    by_directory_name = {
        normalize_key(skill.directory.name): skill for skill in reversed(by_name.values())
    }
    return by_directory_name | {
        normalize_key(name): skill for name, skill in reversed(by_name.items())
    }
