"""`crosscam reindex`."""

from functools import partial
from typing import Annotated

import typer

from cluster.commands._output import note, progress
from cluster.commands._site import BACKBONE_HELP, AddressOption, ModelsOption, SiteArgument


def reindex(
    directory: SiteArgument,
    backbone: Annotated[
        str | None, typer.Option(help=f"{BACKBONE_HELP} By default, the one in site.yaml.")
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Go back to the backbone before the latest switch.")
    ] = False,
    models: ModelsOption = None,
    delete_without_crop: Annotated[
        bool,
        typer.Option(
            "--delete-without-crop", help="Delete sightings that have no crop to embed again."
        ),
    ] = False,
    address: AddressOption = None,
) -> None:
    """Move a stopped site to another backbone. If it is interrupted, run it again to resume."""
    import numpy as np

    from cluster import switching
    from cluster.nodes import nodes_of
    from crosscam.backbones import BackboneConfig, load_backbone
    from crosscam.backbones.base import file_hash
    from crosscam.camera.models import copy_here
    from crosscam.errors import InputError
    from crosscam.gallery import reindex as galleries
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(directory)
    config = folder.load()
    if undo and backbone:
        raise InputError("give --backbone or --undo, not both")
    settings = BackboneConfig.parse(backbone, models) if backbone else config.backbone
    if undo:
        settings = switching.earlier_backbone(folder, settings)
    if settings.kind == "precomputed":
        raise InputError("a precomputed backbone cannot embed crops; ingest into a new site")
    target = load_backbone(settings)
    target.embed([np.zeros((8, 8, 3), np.uint8)])  # A model that cannot run changes nothing.
    files = {path: path.read_bytes() for path in target.files()}
    hashes = {path: file_hash(path) for path in files}
    carry = partial(copy_here, settings, hashes, folder, files.__getitem__)
    there: dict[str | None, BackboneConfig] = {}
    places = [(camera.node, folder.gallery_file(name)) for name, camera in config.cameras.items()]
    with folder.held(), nodes_of(config, address) as nodes:
        work = [
            nodes.run(node, partial(galleries.workload, path, target.fingerprint))
            for node, path in places
        ]
        total, lost = sum(each.sightings for each in work), sum(each.without_crop for each in work)
        if lost and not delete_without_crop:
            raise InputError(
                f"{lost:,} sightings have no crop to embed again, so nothing was changed; "
                "--delete-without-crop deletes them"
            )
        switching.name_backbone(folder, settings, undo)
        if switching.change_model(folder, target.fingerprint, total > 0):
            note(
                "The site model belongs to the old backbone. The site fits a new one once it runs;"
                " if self-fitting is off or paused, use `crosscam fit`."
            )
        with progress("Embedding", total) as advance:
            for node, path in places:
                if node not in there:
                    there[node] = nodes.run(node, carry) if node and files else settings
                for count in nodes.stream(node, partial(galleries.reindex, path, there[node])):
                    advance(count)
    typer.echo(f"The site uses {target.fingerprint}: {total - lost:,} embedded, {lost:,} deleted.")
