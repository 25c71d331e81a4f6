"""Write the Grafana dashboards: `python -m dashboards.generate`."""

import json

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards import FOLDER
from dashboards.cameras import cameras
from dashboards.overview import overview

OUTPUT = FOLDER / "grafana" / "dashboards"


def render() -> dict[str, str]:
    """Return each dashboard's file name and JSON."""
    return {
        f"{view.__name__}.json": json.dumps(view().build(), cls=JSONEncoder, indent=1) + "\n"
        for view in (overview, cameras)
    }


if __name__ == "__main__":
    for name, text in render().items():
        (OUTPUT / name).write_text(text)
