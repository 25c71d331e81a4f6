"""Every refusal is `{"detail": "one line"}`, with the status of its error."""

import json
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from crosscam.client.wire import Problem, describe_faults
from crosscam.errors import CrosscamError

#: For the OpenAPI document.
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused; nothing stored has changed."},
    503: {"model": Problem, "description": "Busy, or a part of the site is down. Try again."},
    507: {"model": Problem, "description": "The disk is full."},
}
_MOST_CHARACTERS = 1000
_HINTS = {
    401: {"www-authenticate": "Bearer"},
    408: {"connection": "close"},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}


def handle_errors(app: FastAPI) -> None:
    """Turn the library's errors, and those of request validation, into refusals."""

    @app.exception_handler(CrosscamError)
    async def refuse(_: Request, error: CrosscamError) -> Response:
        return problem(error.status, str(error))

    @app.exception_handler(RequestValidationError)
    async def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
        return problem(422, describe_faults(error.errors()))

    @app.exception_handler(Exception)
    async def fail(_: Request, __: Exception) -> Response:
        return problem(500, "the site failed on this request; its log has the cause")


def problem(status: int, detail: str) -> Response:
    """Return a refusal."""
    body = json.dumps({"detail": " ".join(detail[:_MOST_CHARACTERS].splitlines())})
    return Response(body, status, _HINTS.get(status), "application/json")
