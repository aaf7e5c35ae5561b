"""Builds the system prompt from the agent's instructions, the context files and the skills."""

from collections.abc import Mapping
from pathlib import Path

from agentui.project.instructions import context_files
from agentui.protocol.text import summarize_line
from agentui.protocol.turns import LaunchConfig
from agentui.system.resources import render_template
from agentui.tools.context import Skill


def build_system_prompt(launch: LaunchConfig, home: Path, skills: Mapping[str, Skill]) -> str:
    return render_template(
        "api/instructions.md",
        launch=launch,
        files=_read_context_files(launch, home),
        skills={name: summarize_line(skill.description, 300) for name, skill in skills.items()},
    ).strip()


def _read_context_files(launch: LaunchConfig, home: Path) -> dict[str, Path]:
    """Map each file's text to its path, so that symlinks and copies count once. Nearest is last."""
    root, cwd = launch.root, launch.cwd
    project = context_files.list_candidate_paths(context_files.list_directories_to(root, cwd))
    project_files = [
        file
        for file in project
        if file.is_file() and not context_files.is_external_symlink(file, root, cwd)
    ]
    paths_by_text: dict[str, Path] = {}
    for file in (*filter(Path.is_file, context_files.list_candidate_paths([home])), *project_files):
        paths_by_text.setdefault(context_files.read_context_file(file), file)
    paths_by_text.pop("", None)
    return paths_by_text
