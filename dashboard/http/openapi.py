"""The OpenAPI document of `/api/`, from the commands' declarations."""

import inspect
from importlib.metadata import version
from typing import Any

from caraway.api.command import Command
from caraway.api.options import Parameter, url_parameters
from caraway.api.reader import COMMANDS
from caraway.limits import MAX_API_CELLS

NOTES_HEADER = "Caraway-Notes"

_WHO = {
    "pools": "",
    "jobs": " A signed-in user is given their own jobs alone.",
    "admin": " For administrators alone.",
}
_ERRORS = {
    "400": f"A wrong parameter, or more than {MAX_API_CELLS:,} cells.",
    "401": "The token or the password is missing or wrong.",
    "403": "The caller may not see this.",
    "429": "Too many requests are under way.",
    "503": "The store cannot be read.",
}
_ERROR = {
    "type": "object",
    "required": ["error", "parameter"],
    "properties": {
        "error": {"type": "string"},
        "parameter": {"type": ["string", "null"], "description": "That at fault, if one is."},
    },
}


def document(url_prefix: str) -> dict[str, Any]:
    return {
        "openapi": "3.1.0",
        "info": {"title": "Caraway", "version": version("caraway")},
        "servers": [{"url": f"{url_prefix}api"}],
        "paths": {f"/{name}": {"get": _operation(each)} for name, each in COMMANDS.items()},
        "security": [{"token": []}, {"password": []}, {}],
        "components": {
            "schemas": {"Error": _ERROR},
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "password": {"type": "http", "scheme": "basic"},
            },
        },
    }


def _operation(command: type[Command]) -> dict[str, Any]:
    error = _json({"$ref": "#/components/schemas/Error"})
    notes = {"description": "What to know of the rows: a JSON list.", "schema": {"type": "string"}}
    rows = {
        "description": "An object for each row. Times are in UTC, and a gap is null.",
        "headers": {NOTES_HEADER: notes},
        **_json({"type": "array", "items": {"type": "object"}}),
    }
    errors = {status: {"description": text, **error} for status, text in _ERRORS.items()}
    return {
        "operationId": command.NAME,
        "summary": f"The rows of `caraway {command.NAME}`.{_WHO[command.ACCESS]}",
        "description": inspect.getdoc(command),
        "parameters": [_parameter(each) for each in url_parameters(command).values()],
        "responses": {"200": rows, **errors},
    }


def _parameter(parameter: Parameter) -> dict[str, Any]:
    option = parameter.option
    schema: dict[str, Any] = {
        "type": {"flag": "boolean", "integer": "integer"}.get(option.type, "string")
    }
    if option.choices:
        schema["enum"] = option.choices
    if option.repeats:
        schema = {"type": "array", "items": schema}
    elif parameter.default:
        schema["default"] = parameter.default
    described = {"description": option.help, "required": parameter.required, "schema": schema}
    return {"name": option.name, "in": "query", **described}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
