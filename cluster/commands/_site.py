"""Arguments of the commands that work on a site's folder."""

from pathlib import Path
from typing import Annotated

import typer

SiteArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The site's folder.")]
AddressOption = Annotated[
    str | None,
    typer.Option(metavar="RAY", help="A running Ray cluster, as HOST:PORT or `auto`, on its head."),
]
BACKBONE_HELP = "0277, 0287, vehicle, colour, precomputed:LENGTH, or an .onnx, .pt2 or .tuned file."
ModelsOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder that holds Intel's models, in place of a download."),
]
