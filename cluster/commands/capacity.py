"""`crosscam capacity`: how many streams like this one a machine can carry."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import JsonOption, note, print_json
from cluster.commands._requests import build
from cluster.commands._site import BACKBONE_HELP, ModelsOption
from crosscam.errors import InputError

#: The rest is for searches, and for moments that are busier than the sample.
_USABLE = 0.7
_SHORTEST_S = 2.0


def capacity(
    sample: Annotated[
        str | None,
        typer.Argument(help="A recording, or a stream's URL. Default: --camera's stream."),
    ] = None,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use this site's detector and backbone.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(help="Use this camera's settings in --site.")
    ] = None,
    backbone: Annotated[str, typer.Option(help=f"With no site: {BACKBONE_HELP}")] = "0277",
    models: ModelsOption = None,
    seconds: Annotated[
        float, typer.Option(min=_SHORTEST_S, max=3600, help="The longest time to measure for.")
    ] = 60,
    as_json: JsonOption = False,
) -> None:
    """Measure a sample of a camera's footage here, and print how many such streams a core carries.

    Nothing is stored, and no site needs to run.
    """
    import time

    from cluster.placement import machine_size
    from crosscam.backbones import BackboneConfig, load_backbone
    from crosscam.config import CameraConfig
    from crosscam.ingest.capacity import measure
    from crosscam.ingest.config import DetectorConfig, SourceConfig
    from crosscam.ingest.detectors import load_detector
    from crosscam.ingest.tracking import TrackingFinder
    from crosscam.ingest.video import Video
    from crosscam.site_folder import SiteFolder

    own, detector = CameraConfig(), DetectorConfig(folder=models)
    embedder = BackboneConfig.parse(backbone, models)
    filming = True
    if site:
        config = SiteFolder(site).load()
        if camera and camera not in config.cameras:
            raise InputError(f"the site has no camera {camera!r}")
        own = config.cameras[camera] if camera else own
        detector, embedder = own.detector or config.detector, config.backbone
        filming = config.clips is not None
    elif camera:
        raise InputError("--camera needs --site")
    source = build(SourceConfig, url=sample) if sample and "://" in sample else own.source
    finder = TrackingFinder(load_detector(detector), detector)
    model = None if embedder.kind == "precomputed" else load_backbone(embedder)
    if sample and "://" not in sample:
        video = Video.open_file(Path(sample), source.frame_rate if source else None)
    elif source and not source.folder:
        note(f"watching {source.label} for {seconds:.0f} s")
        video = Video.open_stream(source)
    else:
        raise InputError("give a recording, a stream's URL, or --site and a --camera with a stream")
    with video:
        video.deadline = time.monotonic() + seconds
        cost = measure(video, finder, detector, own.masks, model, filming)
    if cost.footage_s < _SHORTEST_S / 2:
        raise InputError(
            f"{video.name}: {cost.footage_s:.1f} s of footage is too little to measure"
        )
    cores, _ = machine_size()
    streams = int(_USABLE * cores * cost.streams_per_core)
    if as_json:
        totals = {"streams_per_core": cost.streams_per_core, "cores": cores, "streams": streams}
        print_json(asdict(cost) | totals)
        return
    print(
        f"{cost.footage_s:,.0f} s of footage gave {cost.crops:,} crops, and took one core "
        f"{cost.analysis_s:,.1f} s to analyse and {cost.embedding_s:,.1f} s to embed.\n"
        f"{cost.streams_per_core:,.1f} such streams for each core.\n"
        f"Plan for {streams:,} on this machine's {cores} cores, leaving {1 - _USABLE:.0%} free."
    )
    if filming:
        a_day = cost.clip_bytes / cost.footage_s * 86_400
        print(f"That includes clips, which would take {a_day / 1e9:,.1f} GB a day for each stream.")
