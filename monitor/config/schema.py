"""The configuration's JSON Schema, which describes the file as people write it."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema
from sqlalchemy import URL

from monitor.config.alerts import Alert
from monitor.config.settings import Settings
from monitor.config.values import Endpoint, Section, Span

_REFERENCE = {"type": "string", "pattern": r"\$\{.+\}"}


class _AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if isinstance(schema.get("default"), Section):  # its keys state their own defaults
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, list):
            return list(map(self.encode_default, dft))
        return str(dft) if isinstance(dft, Span | URL | Endpoint) else super().encode_default(dft)

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section = super().model_schema(schema)
        if issubclass(schema["cls"], Alert):
            section["type"] = ["object", "boolean", "string"]
        return section

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _REFERENCE]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _REFERENCE]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _REFERENCE]}


def _schema() -> JsonSchemaValue:
    schema = Settings.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "model-monitor configuration"}


def json_schema() -> str:
    return json.dumps(_schema(), indent=2)


def known_keys() -> set[str]:
    schema = _schema()
    sections = [schema, *schema["$defs"].values()]
    return {key for section in sections for key in section.get("properties", ())}
