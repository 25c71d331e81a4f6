"""The operator's console: static files, served as they are."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse, RedirectResponse

from crosscam.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parent
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    file.relative_to(_FOLDER).as_posix(): file
    for file in _FOLDER.rglob("*")
    if file.suffix in _TYPES
}


@router.get("/")
@router.get("/console")
async def open_console() -> RedirectResponse:
    return RedirectResponse("/console/")


@router.get("/console/{name:path}")
async def read_console_file(name: str) -> FileResponse:
    file = _FILES.get(name or "index.html")
    if file is None:
        raise NotFoundError("the console has no such file")
    return FileResponse(file, media_type=_TYPES[file.suffix])
