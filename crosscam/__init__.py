"""Find one person or vehicle across a camera network without centralising footage.

Each name is imported when it is first used, so `import crosscam` itself costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crosscam.client.client import Client
    from crosscam.client.models import SearchRequest
    from crosscam.cloud.local import open_site
    from crosscam.colours.description import Description
    from crosscam.errors import CrosscamError
    from crosscam.evaluation.study import evaluate
    from crosscam.fitting.fit import fit
    from crosscam.records.tables import read_table
    from crosscam.search.local import LocalCameras
    from crosscam.search.query import Query
    from crosscam.site_model import SiteModel

__all__ = [
    "Client",
    "CrosscamError",
    "Description",
    "LocalCameras",
    "Query",
    "SearchRequest",
    "SiteModel",
    "evaluate",
    "fit",
    "open_site",
    "read_table",
]

_HOMES = {
    "Client": "client.client",
    "CrosscamError": "errors",
    "Description": "colours.description",
    "LocalCameras": "search.local",
    "Query": "search.query",
    "SearchRequest": "client.models",
    "SiteModel": "site_model",
    "evaluate": "evaluation.study",
    "fit": "fitting.fit",
    "open_site": "cloud.local",
    "read_table": "records.tables",
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'crosscam' has no attribute {name!r}")
        return getattr(import_module(f"crosscam.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
