"""JSON Schemas of a finding's front matter and of `datasets.yml`, for editors."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from reaudit.findings.datasets import DatasetSpec
from reaudit.findings.schema import FrontMatter
from reaudit.kinds import kind, kind_names


class _AsWritten(GenerateJsonSchema):
    """Describes what a file may say, which is more than the form that it is read into."""

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        wrapped = schema["schema"]
        while wrapped["type"] == "function-before":
            wrapped = wrapped["schema"]
        # A mapping's own validators only check it. A field's may take a shorthand.
        return inner if wrapped["type"] == "model-fields" else {"anyOf": [inner, {}]}

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_files() -> dict[str, str]:
    """Each schema's text, by its path in a project."""
    kinds = {name: kind(name) for name in kind_names()}
    models: list[type[BaseModel]] = [FrontMatter, *kinds.values()]
    found, finding = models_json_schema(
        [(m, "validation") for m in models], schema_generator=_AsWritten
    )

    def definition(model: type[BaseModel]) -> dict[str, Any]:
        return finding["$defs"][found[model, "validation"]["$ref"].rpartition("/")[2]]

    for name, model in kinds.items():
        own = definition(model)
        own["properties"]["kind"] = {"const": name}
        own["properties"]["formerly"] = {"description": "Its earlier name, or a list of them."}
        if "case" in own["properties"]:
            own["properties"]["contrast"] = {"type": "string", "description": "One of `contrasts`."}
            own["required"] = [
                key for key in own.get("required", []) if key not in ("case", "control")
            ]
    definition(FrontMatter)["properties"]["analyses"]["additionalProperties"] = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(kinds)}},
        "allOf": [
            {
                "if": {"properties": {"kind": {"const": name}}, "required": ["kind"]},
                "then": found[model, "validation"],
            }
            for name, model in kinds.items()
        ],
    }
    found_too, datasets = models_json_schema(
        [(DatasetSpec, "validation")], schema_generator=_AsWritten
    )
    schemas = {
        "finding": definition(FrontMatter) | finding,
        "datasets": {"type": "object", "additionalProperties": found_too[DatasetSpec, "validation"]}
        | datasets,
    }
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {
        f".schemas/{name}.json": json.dumps(dialect | s, indent=1) + "\n"
        for name, s in schemas.items()
    }
