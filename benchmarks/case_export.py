"""The peak memory of the server and of the command while a case is exported, by its clips."""

import io
import multiprocessing
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import typer
import uvicorn

from benchmarks.report import Row, print_rows
from crosscam.cases.pictures import Picture
from crosscam.cases.store import StoredCase
from crosscam.cases.video import SCENE_SIZE, VideoWriter
from crosscam.client.case_models import Match
from crosscam.client.clip_models import Clip, ClipFrame
from crosscam.client.models import Cost
from crosscam.client.open_search_models import QueryInfo
from crosscam.cloud.local import open_site
from crosscam.cloud.stores.stores import Stores
from crosscam.images import Pixels, encode_jpeg, resize
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from serve_app.app import create_app

START = datetime(2026, 6, 1, 9, tzinfo=UTC)
CROPS_A_VISIT = 3
#: A child's `ru_maxrss` starts at its parent's, so the command prints its own peak.
_COMMAND = """
import atexit
atexit.register(lambda: print(open("/proc/self/status").read()))
from cluster.cli import main
main()
"""


def main(few: int = 10, many: int = 100, clip_s: float = 3) -> None:
    """Each export has a new server, and blurs two people in each frame of 960x540."""
    with TemporaryDirectory() as work:
        folder = SiteFolder(Path(work, "site"))
        settings = {"retention": "forever", "backbone": "colour", "cameras": {"door": {}}}
        create_site(folder, settings)
        stores, clip = Stores(folder), draw_clip(clip_s)
        for count in (few, many):
            save_case(stores, clip, count)
        ours, theirs = (export(folder, f"case{count}") for count in (many, few))
    rows = [
        Row(name, ours[name], f"{few} clips", theirs[name], ("<=", 1) if "peak" in name else None)
        for name in ours
    ]
    print_rows(f"Exporting a case of {many} clips of {clip_s:g} s", rows)


def texture(seed: int, width: int, height: int) -> Pixels:
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return resize(coarse, width, height)


def draw_clip(seconds: float) -> Clip:
    file, frames, scene = io.BytesIO(), [], texture(0, *SCENE_SIZE)
    with VideoWriter(file, *SCENE_SIZE) as video:
        for step in range(round(10 * seconds)):
            pixels, boxes = scene.copy(), []
            for person in range(3):
                left, top = (280 * person + 8 * step) % 880, 100 * person + 50
                pixels[top : top + 200, left : left + 80] = texture(person + 1, 80, 200)
                boxes.append((left, top, left + 80, top + 200))
            frame = av.VideoFrame.from_ndarray(pixels).reformat(format="yuv420p")
            video.add(Picture(frame.to_ndarray()), 0.1)
            frames.append(ClipFrame(at_s=step / 10, subject=boxes[0], others=boxes[1:]))
    return Clip(
        camera="door",
        id="s",
        start=START,
        clock_offset_s=0,
        duration_s=video.seconds,
        width=SCENE_SIZE[0],
        height=SCENE_SIZE[1],
        video=file.getvalue(),
        frames=frames,
        seen_at_s=0,
        gaps=[],
        earlier=None,
        later=None,
    )


def save_case(stores: Stores, clip: Clip, visits: int) -> None:
    case_id, matches, clips = f"case{visits}", [], []
    for number in range(visits):
        visit, start = f"door/{number:x}", START + timedelta(minutes=number)
        clips.append(
            stores.case_clips.write(case_id, visit, clip.model_copy(update={"start": start}))
        )
        for rank in range(CROPS_A_VISIT * number, CROPS_A_VISIT * (number + 1)):
            place = {"camera": "door", "id": f"s{rank}", "time": start, "visit": visit}
            image = encode_jpeg(texture(rank, 80, 200))
            matches.append(Match(**place, round=1, rank=rank, score=0, image=image))
    case = StoredCase(
        **dict.fromkeys(["case_id", "title", "search_id", "site"], case_id),
        **dict.fromkeys(["owner", "searched_by"], "admin"),
        **dict.fromkeys(["note", "reason", "backbone", "fingerprint", "model_version"], ""),
        shared_with=[],
        saved=START,
        query=QueryInfo(kind="embedding", strategy="default", budget=24),
        cost=Cost(),
        simulated=True,
        zone="UTC",
        zones={},
        matches=matches,
        match_count=len(matches),
        clips=clips,
    )
    stores.cases.save(case)


def serve(path: Path, listener: socket.socket) -> None:
    with open_site(path) as cloud:
        config = uvicorn.Config(create_app(cloud), lifespan="off", log_level="error")
        uvicorn.Server(config).run([listener])


def export(folder: SiteFolder, case_id: str) -> dict[str, float]:
    out = folder.path.parent / "case.zip"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.get_context("spawn").Process(
            target=serve, args=(folder.path, listener)
        )
        server.start()
        try:
            site = ["--site", folder.path, "--url", f"http://127.0.0.1:{listener.getsockname()[1]}"]
            command = [sys.executable, "-c", _COMMAND, "cases"]
            subprocess.run([*command, "list", *site], check=True, capture_output=True)
            began = time.perf_counter()
            done = subprocess.run(
                [*command, "export", case_id, "--out", out, *site],
                check=True,
                capture_output=True,
                text=True,
            )
            return {
                "Server's peak, MiB": peak_mib(Path(f"/proc/{server.pid}/status").read_text()),
                "Command's peak, MiB": peak_mib(done.stdout),
                "Zip, MiB": out.stat().st_size / 2**20,
                "Seconds": time.perf_counter() - began,
            }
        finally:
            server.terminate()
            server.join()


def peak_mib(status: str) -> float:
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


if __name__ == "__main__":
    typer.run(main)
