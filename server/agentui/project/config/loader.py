"""Parses and validates a project's project.yaml into a `Project`."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agentui.project.config.agent_file import read_agent_file
from agentui.project.config.schema import (
    AGENT_HINTS,
    PROJECT_HINTS,
    AgentConfig,
    ProjectConfig,
    Word,
)
from agentui.project.formats.validation import check_unknown_keys, expand_path, validate_section
from agentui.project.formats.yaml_tree import (
    FileError,
    YamlNode,
    normalize_key,
    parse_yaml,
    read_text,
)
from agentui.project.model import Agent, Project
from agentui.system import project_root
from agentui.system.files import resolve_symlinks

PROJECT_FILE = project_root.PROJECT_FILE
MAX_PROMPT_BYTES = 2 * 1024 * 1024
MAX_WARNINGS = 20

_MODEL_NAME_ADAPTER = TypeAdapter[str](Word)


def derive_slug(root: Path) -> str:
    return "-".join(re.findall(r"\w+", root.name.casefold()))[:60] or "project"


def _check_root(root: Path) -> None:
    if message := project_root.describe_root_refusal(root):
        raise FileError(root, None, message)


def read_project_file(root: Path) -> str:
    _check_root(root)
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        raise FileError(root, None, "There is no such directory.")
    return read_text(root / PROJECT_FILE)


def parse_project(
    root: Path, text: str, engines: Collection[str], dependency_paths: set[Path] | None = None
) -> Project:
    """Return the project that `text` declares, approved or not, without its instructions.

    Every path that the result depends on is added to `dependency_paths`, even if this raises.
    """
    _check_root(root)
    file = root / PROJECT_FILE
    root_node = parse_yaml(file, text)
    warnings = check_unknown_keys(file, root_node, ProjectConfig.model_fields, PROJECT_HINTS)
    nodes = root_node.fields["agents"][1].items if "agents" in root_node.fields else []
    known_keys = dict.fromkeys(
        [
            *AgentConfig.model_fields,
            *(f"{normalize_key(engine_name)}_model" for engine_name in engines),
        ]
    )
    for node in nodes:
        if node.kind != "map":
            raise FileError(file, node.line, "Write each agent as `- id: NAME`.")
        warnings += check_unknown_keys(file, node, known_keys, AGENT_HINTS)
    config = validate_section(ProjectConfig, file, root_node)
    if not config.agents:
        raise FileError(
            file, root_node.find_line("agents"), "List an agent under `agents`: `- id: BOSS`."
        )
    resolver = _AgentResolver(
        root, engines, set() if dependency_paths is None else dependency_paths
    )
    for agent, node in zip(config.agents, nodes, strict=True):
        resolver.register_id(agent.id, node)
    return Project(
        **config.model_dump(exclude={"name", "slug", "agents", "imports"}),
        imports=tuple(
            resolver.resolve_path(directory, root_node, "imports") for directory in config.imports
        ),
        slug=config.slug or derive_slug(root),
        name=config.name or root.name,
        root=root,
        agents=tuple(map(resolver.build_agent, config.agents, nodes, strict=False)),
        warnings=tuple(dict.fromkeys(warnings))[:MAX_WARNINGS],
    )


def load_instructions(project: Project) -> Project:
    files = {
        agent.prompt_file for agent in project.agents if agent.prompt_file and not agent.imported
    }
    texts = {
        file: read_text(file, MAX_PROMPT_BYTES).removeprefix("\ufeff").replace("\r\n", "\n")
        for file in files
    }

    def load_agent_instructions(agent: Agent) -> Agent:
        if not agent.prompt_file:
            return agent
        source = read_agent_file(agent.prompt_file) if agent.imported else None
        text = source.body if source else texts[agent.prompt_file]
        return replace(
            agent,
            role=agent.role or (source.description if source else ""),
            instructions="\n\n".join(filter(None, [text, agent.instructions])),
        )

    return replace(project, agents=tuple(map(load_agent_instructions, project.agents)))


class _AgentResolver:
    """Resolves and validates the agent keys that depend on other agents, engines or the disk."""

    def __init__(self, root: Path, engines: Collection[str], dependency_paths: set[Path]) -> None:
        self.root, self.dependency_paths = root, dependency_paths
        self.engines = {normalize_key(name): name for name in engines}
        self.ids: dict[str, tuple[str, int]] = {}
        self.resolved_paths: dict[tuple[str, str], Path] = {}

    def register_id(self, name: str, node: YamlNode) -> None:
        if duplicate := self.ids.get(name.casefold()):
            cause = (
                f"{duplicate[0]} on line {duplicate[1]} has this id too (ids are case-insensitive)."
            )
            raise self.create_error(node, "id", cause)
        self.ids[name.casefold()] = name, node.find_line("id")

    def build_agent(self, config: AgentConfig, node: YamlNode) -> Agent:
        if config.tools is None and "tools" in node.fields:
            cause = "`tools` is blank. Write `tools: []` for none, or remove the key for all."
            raise self.create_error(node, "tools", cause)
        if config.host and config.isolation == "worktree":
            cause = "A worktree is on this machine, so it cannot go with `host`. Remove one."
            raise self.create_error(node, "isolation", cause)
        resolved_keys = {"model", "system_prompt_file", "source", "cwd", "parents", "fallback"}
        prompt_key = "source" if config.source else "system_prompt_file"
        prompt = config.source or config.system_prompt_file
        if config.source:
            config = self.merge_source_keys(config, config.source, node)
        return Agent(
            **{
                key: getattr(config, key) for key in AgentConfig.model_fields.keys() - resolved_keys
            },
            engine=self.resolve_engine(config.model, node, "model"),
            models=self.parse_models(config, node),
            prompt_file=self.resolve_path(prompt, node, prompt_key) if prompt else None,
            imported=bool(config.source),
            cwd=self.resolve_path(config.cwd, node, "cwd"),
            parents=tuple(
                dict.fromkeys(self.resolve_parent(name, config, node) for name in config.parents)
            ),
            fallback=tuple(self.resolve_engine(name, node, "fallback") for name in config.fallback),
        )

    def merge_source_keys(self, config: AgentConfig, source: str, node: YamlNode) -> AgentConfig:
        """Merge in the keys of the `source` file, so that they are approved like any others.

        Keys that are set in project.yaml take precedence.
        """
        if config.system_prompt_file:
            cause = "`source` holds its instructions, so remove `system_prompt_file`."
            raise self.create_error(node, "system_prompt_file", cause)
        source_keys = read_agent_file(self.resolve_path(source, node, "source")).keys
        explicit_keys = config.model_fields_set
        return config.model_copy(
            update={key: source_keys[key] for key in source_keys.keys() - explicit_keys}
        )

    def resolve_engine(self, name: str, node: YamlNode, key: str) -> str:
        if engine := self.engines.get(normalize_key(name)):
            return engine
        cause = f"`{key}` names an engine ({', '.join(self.engines.values())}), not {name!r}."
        if key == "model":
            suggested_engine = next(
                (
                    engine_name
                    for engine_name in self.engines.values()
                    if name.startswith(engine_name)
                ),
                "claude",
            )
            suggested_engine = (
                "codex" if name.startswith("gpt") and "codex" in self.engines else suggested_engine
            )
            cause += (
                f" To choose a model, write `model: {suggested_engine}`"
                f" and `{suggested_engine}_model: {name}`."
            )
        raise self.create_error(node, key, cause)

    def parse_models(self, config: AgentConfig, node: YamlNode) -> dict[str, str]:
        models = {}
        for key, value in (config.model_extra or {}).items():
            if engine := self.engines.get(key.removesuffix("_model")):
                try:
                    models[engine] = _MODEL_NAME_ADAPTER.validate_python(value)
                except ValidationError:
                    raise self.create_error(node, key, f"`{key}` must be a model's name.") from None
        return models

    def resolve_parent(self, name: str, config: AgentConfig, node: YamlNode) -> str:
        if name.casefold() == config.id.casefold():
            raise self.create_error(node, "parents", f"{config.id} cannot be its own parent.")
        if name.casefold() not in self.ids:
            agent_ids = ", ".join(agent for agent, _ in list(self.ids.values())[:30])
            raise self.create_error(
                node, "parents", f"No agent has the id {name!r}. There are: {agent_ids}."
            )
        return self.ids[name.casefold()][0]

    def resolve_path(self, raw_path: str, node: YamlNode, key: str) -> Path:
        if (key, raw_path) not in self.resolved_paths:
            unresolved_path = expand_path(self.root, raw_path)
            path = resolve_symlinks(unresolved_path)
            self.dependency_paths |= {Path(os.path.normpath(unresolved_path)), path}
            expects_directory = key in ("cwd", "imports")
            kind, exists = (
                ("directory", os.path.isdir) if expects_directory else ("file", os.path.isfile)
            )
            if not exists(path):
                raise self.create_error(
                    node, key, f"`{key}` must be a {kind}, and {path} is not one."
                )
            if key == "cwd" and (cause := project_root.explain_unsafe_root(path)):
                message = f"`cwd` cannot be {path}: it {cause}. Name one of its subdirectories."
                raise self.create_error(node, key, message)
            self.resolved_paths[key, raw_path] = path
        return self.resolved_paths[key, raw_path]

    def create_error(self, node: YamlNode, key: str, cause: str) -> FileError:
        return FileError(self.root / PROJECT_FILE, node.find_line(key), cause)
