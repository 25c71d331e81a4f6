"""Video into a running site: its speed, its memory, and two live RTSP cameras."""

import os
import time
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks import ingest_footage as footage
from benchmarks.ingest_site import run_ingest, scratch_site
from benchmarks.report import Row, print_rows
from cluster.run_state import wait_until_applied
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.images import crop
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.scanning import Views
from crosscam.ingest.video import Video
from crosscam.site_file import add_camera

START_S = 1_780_300_800
_OUTAGE_S = 1
_PASSWORD = "never-shown-7"


class Part(StrEnum):
    SPEED = "speed"
    MEMORY = "memory"
    RTSP = "rtsp"


def every_frame(path: Path, models: Path) -> tuple[float, set[int | None]]:
    """Detect and embed on each frame, storing nothing. Return the seconds and the passes seen."""
    config = DetectorConfig(folder=models)
    detector, backbone = load_detector(config), load_backbone(BackboneConfig(folder=models))
    backbone.embed([np.zeros((8, 8, 3), np.uint8)])
    passes, began = set(), time.perf_counter()
    with Video.open_file(path) as video:
        for frame in video.frames():
            found = Views(detector, frame).found
            if len(boxes := found.boxes[found.scores >= config.confidence]):
                pixels = frame.pixels()
                backbone.embed([crop(pixels, box) for box in boxes.tolist()])
                passes.add(footage.pass_at(frame.offset_s))
    return time.perf_counter() - began, passes


def people_at(client: Client, camera: str, start_s: float) -> dict[str, int | None]:
    """Return who is in each of a camera's sightings, judged by its time; None is the empty room."""
    sightings = client.recent_sightings(camera, limit=200)
    return {row.id: footage.pass_at(row.time.timestamp() - start_s) for row in sightings}


def first_matches(client: Client, starts: dict[str, float]) -> list[tuple[int | None, int | None]]:
    """Search from every crop of two cameras on the other. Return who was sought and found first."""
    people = {camera: people_at(client, camera, start_s) for camera, start_s in starts.items()}
    pairs = []
    for camera, other in zip(starts, reversed(starts), strict=True):
        for name, person in people[camera].items():
            query = SightingRef(camera=camera, id=name)
            reply = client.search(SearchRequest(sighting=query, cameras=[other], budget=1))
            client.close_search(reply.search_id)
            pairs.append((person, people[other][reply.results[0].id]))
    return pairs


def visits_at(client: Client, camera: str) -> int:
    """Return the number of visits in a search that uploads all of a camera's sightings."""
    photo = client.recent_sightings(camera, limit=1)[0].image
    return len(client.search(SearchRequest(image=photo, cameras=[camera], budget=200)).visits)


def file_rows(data: Path, parts: list[Part]) -> Iterator[Row]:
    """Time the whole command, its start included, against a peer that is already loaded."""
    models, sample = data / "models", data / footage.SAMPLE
    cameras: dict[str, dict] = {name: {} for name in ("sample", "short", "long")}
    with scratch_site(BackboneConfig(folder=models), cameras) as site, site.client() as client:
        options = ["--start", START_S, "--models", models, "--camera"]
        if Part.SPEED in parts:
            run = run_ingest(site, sample, *options, "sample")
            ours = set(people_at(client, "sample", START_S).values())
            seconds, theirs = every_frame(sample, models)
            with Video.open_file(sample) as video:
                length_s = video.duration_s or 0
            peer = "every frame"
            yield Row(
                "Video, x real time", length_s / run.seconds, peer, length_s / seconds, (">=", 2)
            )
            yield Row("Passes found", len(ours - {None}), peer, len(theirs - {None}), (">=", 1))
        if Part.MEMORY in parts:
            short, long = (
                run_ingest(site, footage.repeated(sample, path, length_s), *options, path.stem)
                for path, length_s in [
                    (site.folder.path.with_name("short.mp4"), 360),
                    (site.folder.path.with_name("long.mp4"), 3600),
                ]
            )
            yield Row(
                "Peak MiB, an hour", long.peak_mib, "six minutes", short.peak_mib, ("<=", 1.2)
            )


def live(data: Path, kill_at_s: float) -> None:
    """Play the sample and its mirrored copy through mediamtx, which is killed on the way."""
    models, sample = data / "models", data / footage.SAMPLE
    config = BackboneConfig(folder=models)
    with scratch_site(config, {"idle": {}}, detector={"folder": str(models)}) as site:
        scratch = site.folder.path.parent
        with Video.open_file(sample) as video:
            frames = ((frame.offset_s, frame.pixels()) for frame in video.frames())
            paths = {"a": footage.write_video(scratch / "a.mp4", frames)}
        paths["b"] = footage.second_camera(sample, scratch / "b.mp4")
        server = footage.RtspServer(scratch, _PASSWORD)
        server.start()
        try:
            for name in paths:
                add_camera(site.folder, name, {"source": {"url": server.url(name)}})
            wait_until_applied(site.folder)
            cameras = {name: footage.Publisher(paths[name], server.url(name)) for name in paths}
            for camera in cameras.values():
                camera.start()
            time.sleep(kill_at_s)
            server.kill()
            time.sleep(_OUTAGE_S)
            server.start()
            for camera in cameras.values():
                camera.join()
            time.sleep(3)
        finally:
            server.kill()
        with site.client() as client:
            starts = {name: camera.began for name, camera in cameras.items()}
            for name, start_s in starts.items():
                people = list(people_at(client, name, start_s).values())
                print(
                    f"camera {name}: {len(people)} crops, {people.count(None)} of the empty room, "
                    f"{len(set(people) - {None})} people, {visits_at(client, name)} visits"
                )
            pairs = first_matches(client, starts)
            replies = (
                client.request("GET", "/v1/cameras").text + client.request("GET", "/metrics").text
            )
        print(f"right person first: {sum(a == b for a, b in pairs)} of {len(pairs)} searches")
        tree = os.walk(site.folder.run_dir, followlinks=True)
        files = [Path(parent, name) for parent, _, names in tree for name in names]
        logs = [path.read_bytes() for path in files if path.is_file()]
        leaks = sum(_PASSWORD.encode() in text for text in [replies.encode(), *logs])
        print(f"the password is in {leaks} of {len(logs)} run-time files and 2 replies")


def main(
    data: Annotated[Path, typer.Argument(help="Holds models/ and video/.")],
    only: Annotated[list[Part] | None, typer.Option(help="May be repeated.")] = None,
    kill_at_s: Annotated[float, typer.Option(help="By default, while the room is empty.")] = 45.5,
) -> None:
    """The rtsp part takes three minutes, and needs mediamtx on PATH."""
    parts, data = only or list(Part), data.absolute()
    if set(parts) != {Part.RTSP}:
        print_rows("Video", list(file_rows(data, parts)))
    if Part.RTSP in parts:
        live(data, kill_at_s)


if __name__ == "__main__":
    typer.run(main)
