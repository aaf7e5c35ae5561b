"""Describes the public interface of the installed AgentUI, and lists the facts in a description.

Run as a module with the release's interpreter, it writes `release/interface.json`.
"""

import asyncio
import importlib
import inspect
import json
import re
import tempfile
from annotationlib import Format, get_annotations
from dataclasses import fields, is_dataclass
from importlib.metadata import entry_points
from pathlib import Path

import click
from prometheus_client.parser import text_string_to_metric_families
from pydantic import TypeAdapter

import agentui
from tests.compatibility import internals
from tests.compatibility.internals import resolve_internal
from tests.compatibility.released_state import RELEASE_DIRECTORY, create_server
from tests.engines.api.harness import RecordingModelServer
from tests.support import anthropic, mcp, openai

SNAPSHOT = RELEASE_DIRECTORY / "interface.json"
REQUIRED = " (required)"  # ends the fact that a caller must supply a value

PUBLIC_MODULES = ("agentui.protocol.events", "agentui.protocol.errors")
INTERNAL_CONSTRUCTORS = ("agentui.Project", "agentui.Run", "agentui.TurnFailed")
UNDOCUMENTED_ATTRIBUTES = ("connection",)
UNPINNED_KEYWORDS = ("title", "description", "summary", "operationId", "tags", "default")


def describe_interface(server, openai_model):
    """`server` is running on the released state, and `openai_model` serves its agent CHAT."""
    schemas = {
        name: TypeAdapter(resolve_internal(kind)).json_schema()
        for name, kind in internals.INPUT_TYPES.items()
    }
    inputs, outputs = asyncio.run(describe_mcp_tools(server))
    [entry_point] = entry_points(group="console_scripts", name="agentui")
    facts = [
        *describe_command("agentui", entry_point.load()),
        *describe_python_api(),
        *describe_metrics(server, openai_model),
        *(f"slash command {command['name']}" for command in server.get("/api/commands")),
        *(
            f"task file > {key}"
            for keys in internals.TASK_FILE_KEYS
            for key in resolve_internal(keys)
        ),
    ]
    description = {
        "openapi": server.get("/api/openapi.json"),
        "inputs": schemas | inputs,
        "outputs": outputs,
        "facts": sorted(set(facts)),
    }
    return remove_unpinned_keywords(description)


def remove_unpinned_keywords(value, parent_key=None):
    if isinstance(value, list):
        return [remove_unpinned_keywords(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: remove_unpinned_keywords(item, key)
        for key, item in value.items()
        if parent_key == "properties" or key not in UNPINNED_KEYWORDS
    }


async def describe_mcp_tools(server):
    async with mcp.tools(server) as client:
        tools = {f"MCP {tool.name}": tool for tool in (await client.list_tools()).tools}
    return (
        {f"{name} arguments": tool.input_schema for name, tool in tools.items()},
        {f"{name} result": tool.output_schema for name, tool in tools.items()},
    )


def describe_metrics(server, openai_model):
    # A metric shows its labels only once it has a sample.
    openai_model.push(openai.Reply(failure="down"), openai.Reply("Hello."))
    server.wait_for_task(server.send_message("CHAT", "Hello?"), "ok")
    for family in text_string_to_metric_families(server.api.get("/metrics").text):
        if family.name.startswith("agentui_"):
            assert family.samples, f"The metric {family.name} has no sample."
            for sample in family.samples:
                yield f"metric {sample.name} is a {family.type}"
                yield from (f"metric {sample.name} > {label}" for label in sample.labels)


def describe_command(path, command):
    yield path
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        if parameter in arguments:
            names = [f"argument {arguments.index(parameter) + 1}"]
        else:
            names = [] if parameter.hidden else parameter.opts + parameter.secondary_opts
        for name in names:
            yield (fact := f"{path} > {name}")
            if parameter.required:
                yield fact + REQUIRED
            if getattr(parameter, "is_flag", False):
                yield f"{fact} is a flag"
            if parameter.multiple or parameter.nargs == -1:
                yield f"{fact} repeats"
            yield from (f"{fact} = {choice}" for choice in getattr(parameter.type, "choices", ()))
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from describe_command(f"{path} {name}", command.get_command(None, name))


def describe_python_api():
    for name in agentui.__all__:
        yield from describe_object(f"agentui.{name}", getattr(agentui, name))
    stats = agentui.Agent(engine="openai", environ={}).stats
    yield from (f"agentui.Agent.stats.{field.name}" for field in fields(stats))
    for module_name in PUBLIC_MODULES:
        for name, value in inspect.getmembers(
            importlib.import_module(module_name), inspect.isclass
        ):
            if value.__module__ == module_name:
                yield from describe_object(f"{module_name}.{name}", value)


def describe_object(path, value):
    yield path
    if inspect.isfunction(value):
        yield from describe_function(path, value)
    elif inspect.isclass(value):
        if inspect.isfunction(value.__init__) and path not in INTERNAL_CONSTRUCTORS:
            yield from describe_function(path, value.__init__)
        if issubclass(value, agentui.Refusal):
            yield f"{path} is a Refusal"
        members = {name: member for name, member in inspect.getmembers(value) if name[0] != "_"}
        for name in {*members, *value.__static_attributes__} - {*dir(Exception)}:
            if name[0] != "_" and name not in UNDOCUMENTED_ATTRIBUTES:
                yield from describe_object(f"{path}.{name}", members.get(name))
        if hasattr(value, "__aenter__"):
            yield f"{path} is an asynchronous context manager"


def describe_function(path, function):
    if inspect.iscoroutinefunction(function):
        yield f"{path} is a coroutine function"
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    parameters = [item for item in signature.parameters.values() if item.name != "self"]
    for index, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{path} takes {parameter.kind.description} arguments"
            continue
        yield (fact := f"{path} > {parameter.name}")
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{fact} is at position {index}"
        if parameter.default is parameter.empty:
            yield fact + REQUIRED
        elif isinstance(parameter.default, str | int | float | tuple | None):
            yield f"{fact} defaults to {parameter.default!r}"
    # Callers reach the fields of these values without naming their classes.
    for name, kind in get_annotations(function, format=Format.FORWARDREF).items():
        if name != "return" and is_dataclass(kind) and kind.__name__ not in agentui.__all__:
            yield from (f"{path} > {name}.{field.name}" for field in fields(kind))


def list_facts(description):
    """Return one line for each thing that a client can depend on. No line names a schema."""
    facts, document = set(description["facts"]), description["openapi"]
    for direction in ("inputs", "outputs"):
        for name, schema in description[direction].items():
            facts.update(list_schema_facts(name, schema, schema, direction == "inputs"))
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            facts.update(list_route_facts(f"{method.upper()} {path}", operation, document))
    return facts


def list_route_facts(route, operation, document):
    yield route
    for parameter in operation.get("parameters", ()):
        fact = f"{route} > {parameter['in']} {parameter['name']}"
        yield from list_schema_facts(fact, parameter["schema"], document, is_input=True)
        if parameter.get("required"):
            yield fact + REQUIRED
    request = operation.get("requestBody", {})
    if request.get("required"):
        yield f"{route} > request{REQUIRED}"
    for name, message in {"request": request, **operation["responses"]}.items():
        if message or name != "request":
            yield f"{route} > {name}"
        for media_type, content in resolve_reference(message, document).get("content", {}).items():
            fact, schema = f"{route} > {name} {media_type}", content.get("schema", {})
            yield from list_schema_facts(fact, schema, document, name == "request")


def resolve_reference(value, document):
    if "$ref" not in value:
        return value
    for key in value["$ref"].split("/")[1:]:
        document = document[key]
    return document


def list_schema_facts(path, schema, document, is_input, references=()):
    yield path
    if reference := schema.get("$ref"):
        if reference in references:
            return
        schema, references = resolve_reference(schema, document), (*references, reference)
    properties = schema.get("properties", {})
    if tag := properties.get("type", {}).get("const"):  # a member of a tagged union
        yield (path := f"{path} [{tag}]")
    if "type" in schema:
        yield f"{path} is {schema['type']}"
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    yield from (f"{path} = {value}" for value in values)
    if is_input:
        yield from (f"{path} > {name}{REQUIRED}" for name in schema.get("required", ()))
    children = [(f"{path} > {name}", child) for name, child in properties.items()]
    children += [(path, child) for key in ("anyOf", "oneOf") for child in schema.get(key, ())]
    children += [(f"{path}[]", schema.get(key)) for key in ("items", "additionalProperties")]
    for child_path, child in children:
        if isinstance(child, dict):
            yield from list_schema_facts(child_path, child, document, is_input, references)


def write_snapshot():
    with (
        tempfile.TemporaryDirectory() as directory,
        anthropic.ModelServer() as claude_model,
        RecordingModelServer() as openai_model,
        create_server(Path(directory).resolve(), claude_model, openai_model) as server,
    ):
        text = json.dumps(describe_interface(server, openai_model), indent=1, sort_keys=True)
    text = re.sub(r"\n {5,}|\n {4}(?=[]}])", "", text)  # one line for each operation and schema
    SNAPSHOT.write_text(f"{text}\n")


if __name__ == "__main__":
    write_snapshot()
