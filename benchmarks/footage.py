"""What is made of crowds, of odd frames and of an idle camera, here and in another checkout."""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import footage_scenes as scenes
from benchmarks.footage_live import CHOOSERS, sightings_by_chooser, waits_s
from benchmarks.footage_scores import Scores, Truth
from benchmarks.footage_visits import market_appearance, visits
from benchmarks.report import Row, print_rows
from cluster.commands._output import print_table
from crosscam.backbones import Backbone, BackboneConfig, load_backbone
from crosscam.images import crop, decode_image
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.scanning import Views
from crosscam.ingest.video import Video

#: Each video's frames a second. The settings were chosen on the first two.
CROWDS = {"PETS09-S2L1": 7, "MOT16-09": 30, "TUD-Stadtmitte": 25}
SHAPES = {
    "As it is": (768, 576),
    "4K": (3840, 2160),
    "Portrait": (1080, 1920),
    "Panorama": (4096, 1024),
}
MEASURES = ["Mixed", "People found", "Visits each", "Crops each", "On a person"]
_PEER_STRIDE = 10
#: Each checkout runs this with its own code, so it may use only what both have.
_TURN = """
import base64, json, pathlib, sys, time
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.recordings import recording_steps
from crosscam.ingest.tracking import TrackingFinder
from crosscam.ingest.video import Video
config = DetectorConfig(folder=sys.argv[2])
finder = TrackingFinder(load_detector(config), config)
with Video.open_file(pathlib.Path(sys.argv[1])) as video:
    finder.find(next(video.frames()))
began, processor_s, rows = time.perf_counter(), time.process_time(), []
with Video.open_file(pathlib.Path(sys.argv[1])) as video:
    for step in recording_steps(video, finder, config, camera="a", start_s=0):
        rows += step.table.drop_columns("time").to_pylist() if step.table else []
spent = [time.perf_counter() - began, time.process_time() - processor_s, step.offset_s]
print(json.dumps([rows, *spent], default=lambda image: base64.b64encode(image).decode()))
"""


class Part(StrEnum):
    CROWDS = "crowds"
    LIVE = "live"
    SHAPES = "shapes"
    STREAM = "stream"


@dataclass(frozen=True)
class Run:
    """One checkout's work on one video, short of embedding."""

    sightings: list[dict[str, Any]]
    seconds: float
    processor_s: float
    footage_s: float


@dataclass(frozen=True)
class Bench:
    data: Path
    checkouts: dict[str, Path]

    def video(self, name: str) -> Path:
        return self.data / "video" / f"{name}.mp4"

    def truth(self, name: str) -> Truth:
        return Truth.read(self.video(name).with_suffix(".txt"), CROWDS[name])

    def run(self, side: str, video: Path) -> Run:
        checkout = self.checkouts[side]
        command = [sys.executable, "-c", _TURN, str(video), str(self.data / "models")]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        return Run(*json.loads(subprocess.check_output(command, cwd=checkout, env=environment)))


def cells(scores: Iterable[Scores]) -> list[str]:
    people, found, crops, on_a_person, groups, mixed = np.sum(list(scores), axis=0).tolist()
    return [
        f"{mixed} of {groups}, {mixed / groups:.1%}",
        f"{found} of {people}",
        f"{groups / found:.2f}",
        f"{crops / found:.1f}",
        f"{on_a_person / crops:.1%}",
    ]


def every_frame_s(path: Path, models: Path, backbone: Backbone) -> float:
    """Return the time to detect and embed on every frame. One frame in a few stands for them."""
    config = DetectorConfig(folder=models)
    detector, work_s, began = load_detector(config), [], time.perf_counter()
    with Video.open_file(path) as video:
        for frame in video.frames():
            if frame.number % _PEER_STRIDE == 1:
                before, found = time.perf_counter(), Views(detector, frame).found
                boxes = found.boxes[found.scores >= config.confidence].tolist()
                backbone.embed(crop(frame.pixels(), box) for box in boxes)
                work_s.append(time.perf_counter() - before)
    decoding_s = time.perf_counter() - began - sum(work_s)
    return decoding_s + frame.number * float(np.mean(work_s[1:]))


def crowds(bench: Bench) -> None:
    models, rows, speeds = bench.data / "models", [], []
    backbone = load_backbone(BackboneConfig(folder=models))
    backbone.embed([np.zeros((8, 8, 3), np.uint8)])
    for side in bench.checkouts:
        runs = {name: bench.run(side, bench.video(name)) for name in CROWDS}
        groups = {"track": "track"}
        if side == "This":
            appearance = market_appearance(bench.data / "data" / "market1501-strong.parquet")
            for name, run in runs.items():
                began, images = time.perf_counter(), (each["image"] for each in run.sightings)
                vectors = backbone.embed(map(decode_image, map(base64.b64decode, images)))
                ours_s = run.seconds + time.perf_counter() - began
                speeds.append((name, ours_s, every_frame_s(bench.video(name), models, backbone)))
                for key, model in (("visit", None), ("fitted_visit", appearance)):
                    for each, visit in zip(
                        run.sightings, visits(run.sightings, vectors, model), strict=True
                    ):
                        each[key] = visit
            groups = {"visit": "visit", "visit, with a site model": "fitted_visit"} | groups
        for label, key in groups.items():
            scores = {n: bench.truth(n).score(run.sightings, key) for n, run in runs.items()}
            rows.append([side, label, "All three", *cells(scores.values())])
            if label == next(iter(groups)):
                rows += [[side, label, name, *cells([each])] for name, each in scores.items()]
    print(f"\nCrowds. {list(CROWDS)[-1]} had no part in choosing the settings.")
    print_table(["Checkout", "Grouped by", "Video", *MEASURES], rows)
    speeds.append(("All three", sum(each[1] for each in speeds), sum(each[2] for each in speeds)))
    print_rows(
        "Crowds, with embedding",
        [Row(f"{n}, s", ours, "every frame", peer, ("<=", 1 / 3)) for n, ours, peer in speeds],
    )


def live(bench: Bench) -> None:
    runs = [
        (bench.truth(name), *sightings_by_chooser(bench.video(name), bench.data / "models"))
        for name in CROWDS
    ]
    rows = []
    for way in CHOOSERS:
        waits = [wait for truth, found, width in runs for wait in waits_s(truth, found[way], width)]
        scores = cells(truth.score(found[way]) for truth, found, _ in runs)
        quantiles = np.quantile(waits, [0.5, 0.9], method="higher")
        rows.append([way, *scores, *(f"{each:.1f} s" for each in quantiles)])
    print("\nThe crowds, and the footage from being fully in view to a first crop")
    print_table(["Taken as", *MEASURES, "Median wait", "90%"], rows)


def shapes(bench: Bench, scratch: Path, seconds: float) -> None:
    name, rows = next(iter(CROWDS)), []
    truth = bench.truth(name)
    for label, size in SHAPES.items():
        shift = scenes.in_frame(bench.video(name), scratch / "shape.mp4", size, seconds)
        rows.append([label, "{}x{}".format(*size)])
        for side in bench.checkouts:
            sightings = bench.run(side, scratch / "shape.mp4").sightings
            found = {truth.who(each["offset_s"], each["box"] - shift) for each in sightings}
            rows[-1].append(str(len(found - {None})))
    print(f"\nPeople found in {seconds:.0f} s of {name}, with the same pixels in other frames")
    print_table(["Frame", "Size", *bench.checkouts], rows)


def stream(bench: Bench, scratch: Path, b_frames: int) -> None:
    name, path, figures = "MOT16-09", scratch / "idle.mp4", {}
    start_s = scenes.mostly_idle(bench.video(name), path, b_frames)
    for side in bench.checkouts:
        run = bench.run(side, path)
        moved = [each | {"offset_s": each["offset_s"] - start_s} for each in run.sightings]
        figures[side] = run.footage_s / run.processor_s, bench.truth(name).score(moved).found
    (streams, found), (other_streams, other_found) = figures["This"], figures.get("Other", (1, 1))
    if "Other" not in figures:
        print(f"\n1080p30 streams for each core: {streams:.1f}, with {found} people found")
        return
    print_rows(
        "1080p30 H.264 with people in view a tenth of the time, before embedding",
        [
            Row("Streams for each core", streams, "Other", other_streams, (">=", 2)),
            Row("People found", found, "Other", other_found, (">=", 1)),
        ],
    )


def main(
    data: Annotated[
        Path, typer.Argument(help="Holds data/, models/ and video/.", resolve_path=True)
    ],
    against: Annotated[
        Path | None, typer.Option(help="Another checkout.", exists=True, resolve_path=True)
    ] = None,
    only: Annotated[list[Part] | None, typer.Option(help="May be repeated.")] = None,
    shape_s: Annotated[float, typer.Option(help="The seconds to put in each frame.")] = 20,
    b_frames: Annotated[int, typer.Option(help="In the idle stream. Few cameras send any.")] = 0,
) -> None:
    """Print the tables of docs/footage-benchmarks.md."""
    others = {"Other": against} if against else {}
    bench, parts = Bench(data, {"This": Path(__file__).parents[1]} | others), only or list(Part)
    with tempfile.TemporaryDirectory() as scratch:
        if Part.CROWDS in parts:
            crowds(bench)
        if Part.LIVE in parts:
            live(bench)
        if Part.SHAPES in parts:
            shapes(bench, Path(scratch), shape_s)
        if Part.STREAM in parts:
            stream(bench, Path(scratch), b_frames)


if __name__ == "__main__":
    typer.run(main)
