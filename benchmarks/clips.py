"""What clips cost a camera that is mostly idle: processor time and disk."""

import math
import tempfile
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from benchmarks.footage_scenes import mostly_idle
from benchmarks.report import Row, print_rows
from crosscam.clips import room
from crosscam.clips.segments import Contents
from crosscam.clips.store import ClipStore
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.recordings import recording_steps
from crosscam.ingest.tracking import TrackingFinder
from crosscam.ingest.video import Video


class Run(NamedTuple):
    streams_per_core: float
    segments: list[Contents]


def run(path: Path, finder: TrackingFinder, config: DetectorConfig, store: ClipStore | None) -> Run:
    """Do a recorder's work on a video. With a store, that includes cutting and storing clips."""
    segments, began = [], time.process_time()
    with Video.open_file(path) as video:
        filming = store is not None
        for step in recording_steps(video, finder, config, camera="a", start_s=0, filming=filming):
            for segment in step.segments:
                assert store and room.keep(store, segment, 0, math.inf)
                segments.append(segment.contents)
    return Run(step.offset_s / (time.process_time() - began), segments)


def main(
    data: Annotated[Path, typer.Argument(help="Holds models/ and video/.", resolve_path=True)],
    stream: Annotated[
        Path | None, typer.Option(help="The video to use. The idle stream is written if it is new.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="The best of so many runs counts.")] = 2,
) -> None:
    """Print the table of clips in docs/footage-benchmarks.md."""
    config = DetectorConfig(folder=data / "models")
    finder = TrackingFinder(load_detector(config), config)
    with tempfile.TemporaryDirectory() as scratch:
        path = stream or Path(scratch) / "idle.mp4"
        if not path.exists():
            mostly_idle(data / "video" / "MOT16-09.mp4", path, b_frames=0)
        with Video.open_file(path) as video:
            finder.find(next(video.frames()))
        off, on = [], []
        for number in range(repeats):
            store = ClipStore(Path(scratch) / str(number))
            store.begin()
            off.append(run(path, finder, config, None).streams_per_core)
            streams, segments = run(path, finder, config, store)
            on.append(streams)
        kept_mb = sum(512 * file.stat().st_blocks for file in store.folder.iterdir()) / 1e6
        recorded_mb = path.stat().st_size / 1e6
    print_rows(
        "Clips, before embedding",
        [
            Row("Streams for each core", max(on), "Clips off", max(off), (">=", 0.75)),
            Row("MB on disk, index included", kept_mb, "The stream", recorded_mb, ("<=", 1 / 20)),
        ],
    )
    frames = sum(len(each.frames) for each in segments)
    seconds = sum(each.length_ms for each in segments) / 1000
    sizes = ", ".join(sorted({f"{each.width}x{each.height}" for each in segments}))
    print(f"{seconds:.1f} s of clips at {sizes}, {frames / (seconds or 1):.2f} frames a second")


if __name__ == "__main__":
    typer.run(main)
