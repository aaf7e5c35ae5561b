"""The page's generated API types."""

import pytest

from tests.support.api_types import OUTPUT_PATH, generate_declarations, render_type


def test_the_committed_types_match_the_openapi_document(server):
    expected = generate_declarations(server.get("/api/openapi.json"))
    assert OUTPUT_PATH.read_text("utf-8") == expected, "Stale types: run `./run.sh types`."


def test_a_field_with_a_default_is_not_optional():
    field = {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None}
    schema = {"type": "object", "properties": {"size": field}, "required": []}
    assert render_type(schema) == "{\n  size: number | null;\n}"


def test_an_unsupported_schema_raises_an_error():
    with pytest.raises(ValueError, match="allOf"):
        render_type({"allOf": [{"type": "string"}]})
