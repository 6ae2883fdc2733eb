"""Validating values against a schema, with an error that names the key and the fix."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .errors import UserError, did_you_mean

Schema = TypeVar("Schema", bound=BaseModel)


def validated(schema: type[Schema], values: Any, section: str = "") -> Schema:
    prefix = f"{section}." if section else ""
    if not isinstance(values, dict):
        raise UserError(f"{section or 'A spec'} must be a mapping of keys to values, not {values!r:.60}.")
    if unknown := [key for key in values if key not in schema.model_fields]:
        hint = did_you_mean(unknown[0], schema.model_fields).replace("mean ", f"mean {prefix}")
        raise UserError(f"{prefix}{unknown[0]} is not a setting. {hint}")
    for key, value in values.items():
        if isinstance(value, bool) and schema.model_fields[key].annotation in (int, float):
            raise UserError(f"{prefix}{key}: expected a number, not {str(value).lower()}.")
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        lines = []
        for fault in error.errors()[:3]:
            key = ".".join([*filter(None, [section]), *map(str, fault["loc"])])
            if fault["type"] == "extra_forbidden":
                lines.append(f"{key} is not a setting.")
                continue
            given = f", not {fault['input']!r:.60}" if fault["loc"] and fault["type"] != "missing" else ""
            lines.append(f"{key or 'the spec'}: {fault['msg'].removeprefix('Value error, ')}{given}.")
        raise UserError("\n".join(lines)) from None
