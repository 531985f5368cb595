"""The JSON Schema of the matrix file, for editors."""

from typing import Any

from gpuqual.matrix.cell import KEYS, Cell


def matrix_schema() -> dict[str, Any]:
    model = Cell.model_json_schema()
    definitions = {key: _without_null(model["properties"][key]) for key in KEYS}
    definitions["upgrade"] = {"$ref": "#/$defs/cell", "description": definitions["upgrade"]["description"]}
    keys = {key: {"$ref": f"#/$defs/{key}"} for key in KEYS}
    entries = dict.fromkeys(("include", "exclude"), _one_or_more({"$ref": "#/$defs/cell"}, at_least=0))
    axes = {key: _one_or_more(reference, at_least=1) for key, reference in keys.items()}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "gpuqual matrix",
        **_mapping(keys | entries | {"matrix": _mapping(axes | entries), "$schema": {"type": "string"}}),
        "patternProperties": {"^x-": {"description": "Ignored: a place for YAML anchors."}},
        "$defs": definitions | model["$defs"] | {"cell": _mapping(keys)},
    }


def _mapping(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "minProperties": 1, "additionalProperties": False, "properties": properties}


def _one_or_more(schema: dict[str, Any], at_least: int) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": at_least}]}


def _without_null(field: dict[str, Any]) -> dict[str, Any]:
    """A key is left out, never null."""
    schema: dict[str, Any] = field.get("anyOf", [{}])[0] | field
    dropped = {"anyOf", "title"} | (set() if schema.get("default") else {"default"})
    return {key: value for key, value in schema.items() if key not in dropped}
