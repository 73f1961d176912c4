"""The OpenAPI description, with its schemas derived from the types that the server decodes."""

from importlib.metadata import version
from typing import Any

import msgspec

from nextclick.streams.http.limits import MAX_BODY_BYTES
from nextclick.streams.http.messages import Click, Health, ItemList, Prefix, Problem

_REFERENCE = "#/components/schemas/{name}"
_REFUSALS = {
    "400": "The body does not fit the schema.",
    "403": "The Host or the Origin is not allowed.",
    "413": f"The body is over {MAX_BODY_BYTES:,} bytes.",
    "422": "An unknown model, a time that the event clock cannot take, or one new item too many.",
    "503": "The queue, the open sessions or the recent clicks are at their limit. Try again later.",
}


def describe_api(models: list[str]) -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components([Click, Prefix, ItemList, Health, Problem], ref_template=_REFERENCE)
    for query in (Click, Prefix):
        schemas[query.__name__]["properties"]["model"]["enum"] = [*models, None]
    health = {"200": _json("Ready.", Health), "503": _json("Stopping.", Problem)}
    metrics = {"200": {"description": "Prometheus text.", "content": {"text/plain": {"schema": {"type": "string"}}}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "nextclick", "description": "Next-item lists for sessions.", "version": version("nextclick")},
        "paths": {
            "/v1/click": _query("click", "Record a click, and get its session's next list.", Click),
            "/v1/recommend": _query("recommend", "Get the list for a prefix, changing nothing.", Prefix),
            "/health": {"get": {"operationId": "health", "summary": "What is being served.", "responses": health}},
            "/metrics": {"get": {"operationId": "metrics", "summary": "Accuracy and load.", "responses": metrics}},
        },
        "components": {"schemas": schemas},
    }


def _query(name: str, summary: str, body: type) -> dict[str, Any]:
    refusals = {status: _json(meaning, Problem) for status, meaning in _REFUSALS.items()}
    return {
        "post": {
            "operationId": name,
            "summary": summary,
            "requestBody": {"required": True, **_json(body.__doc__ or "", body)},
            "responses": {"200": _json("The list.", ItemList), **refusals},
        }
    }


def _json(description: str, body: type) -> dict[str, Any]:
    schema = {"$ref": _REFERENCE.format(name=body.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}
