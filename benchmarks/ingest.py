"""Crops and embeddings into a running site, beside the bare libraries in the same run."""

import os
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import typer
from PIL import Image

from benchmarks.ingest_site import run_ingest, scratch_site
from benchmarks.report import Row, print_rows
from cluster.launch import LaunchedSite
from crosscam.backbones import BackboneConfig, Preprocessing, load_backbone
from crosscam.backbones.runtime import has_bfloat16, import_openvino
from crosscam.images import encode_jpeg, resize
from crosscam.ingest.sending import IN_FLIGHT
from crosscam.records.schema import embedding_column, embeddings, seconds, time_column

OSNET = "osnet_x0_25_msmt17.onnx"
HTTP_BATCH, BULK_BATCH, DIMENSION = 128, 4096, 256


def write_crops(folder: Path, count: int) -> list[Path]:
    """Write JPEG files of Market-1501's size, 64x128, and a table of them."""
    random = np.random.default_rng(0)
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for path in paths:
        path.write_bytes(
            encode_jpeg(resize(random.integers(0, 256, (16, 8, 3), np.uint8), 64, 128))
        )
    lines = [f"{path.name},{number}\n" for number, path in enumerate(paths)]
    (folder / "crops.csv").write_text("image,time\n" + "".join(lines))
    return paths


def rate(count: int, work: Callable[[], object]) -> float:
    """Return how many items a second `work` gets through."""
    began = time.perf_counter()
    work()
    return count / (time.perf_counter() - began)


def bare_openvino(path: Path, precision: str, crops: int) -> float:
    """Return the model's rate on a ready tensor, with OpenVINO's settings for throughput."""
    openvino = import_openvino()
    model = openvino.Core().read_model(path)
    model.reshape([1, 3, 256, 128])
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": precision}
    compiled = openvino.Core().compile_model(model, "CPU", settings)
    requests = 2 * compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
    queue = openvino.AsyncInferQueue(compiled, requests)
    tensor = np.random.default_rng(0).random((1, 3, 256, 128), np.float32)

    def infer(count: int) -> None:
        for _ in range(count):
            queue.start_async(tensor, share_inputs=True)
        queue.wait_all()

    infer(20)
    return rate(crops, lambda: infer(crops))


def onnx_runtime_loop(model: Path, paths: list[Path], batch: int) -> float:
    """Return the rate of a plain loop that decodes files and runs them, storing nothing."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    mean, deviation = np.array([Preprocessing().mean, Preprocessing().deviation], np.float32)

    def infer(files: list[Path]) -> None:
        for start in range(0, len(files), batch):
            crops = [
                Image.open(path).convert("RGB").resize((128, 256), Image.Resampling.BILINEAR)
                for path in files[start : start + batch]
            ]
            values = (np.array(crops, np.float32) - mean) / deviation
            session.run(None, {session.get_inputs()[0].name: values.transpose(0, 3, 1, 2)})

    infer(paths[:32])
    return rate(len(paths), lambda: infer(paths))


def post_all(site: LaunchedSite, camera: str, tables: Iterator[pa.Table], rows: int) -> None:
    """Send tables with the typed client, a few at a time, and check that all are stored."""
    with site.client() as client, ThreadPoolExecutor(IN_FLIGHT) as pool:
        replies = pool.map(lambda table: client.add_sightings(camera, table), tables)
        if (stored := sum(reply.stored for reply in replies)) != rows:
            raise RuntimeError(f"{stored} of {rows} rows were stored")


def crop_tables(paths: list[Path]) -> Iterator[pa.Table]:
    for start in range(0, len(paths), HTTP_BATCH):
        images = [path.read_bytes() for path in paths[start : start + HTTP_BATCH]]
        yield pa.table(
            {"time": time_column(start + np.arange(len(images), 0.0, -1)), "image": images}
        )


def crop_rates(config: BackboneConfig, paths: list[Path]) -> dict[str, float]:
    """Time crops from files to acknowledged, and then the peers, with no site running.

    The command's time includes its own start.
    """
    model, count = load_backbone(config).files()[0], len(paths)
    with scratch_site(config, {"warm": {}, "command": {}, "HTTP": {}}) as site:
        post_all(site, "warm", crop_tables(paths[:32]), 32)
        run = run_ingest(site, paths[0].parent, "--camera", "command")
        rates = {
            "command": run.stored / run.seconds,
            "HTTP": rate(count, lambda: post_all(site, "HTTP", crop_tables(paths), count)),
        }
    for precision in ("bf16", "f32") if has_bfloat16() else ("f32",):
        rates[f"OpenVINO, bare, {precision}"] = bare_openvino(model, precision, count // 4)
    for batch in (1, 16) if config.kind == "onnx" else ():
        peer = f"ONNX Runtime loop, batches of {batch}"
        rates[peer] = onnx_runtime_loop(model, paths[: count // 8], batch)
    return rates


def crop_rows(config: BackboneConfig, paths: list[Path], repeats: int) -> Iterator[Row]:
    """Take turns with the peers, and compare the medians."""
    runs = [crop_rates(config, paths) for _ in range(repeats)]
    medians = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    ours = {way: medians.pop(way) for way in ("command", "HTTP")}
    for peer, theirs in medians.items():
        target = (">=", 0.8 if peer.startswith("OpenVINO") else 2)
        for way, value in ours.items():
            yield Row(f"Crops/s, {way}", value, peer, theirs, target)


def bare_sqlite(path: Path, tables: list[pa.Table]) -> float:
    """Return the rate of durable inserts of ready rows with unique ids, a batch to a commit."""
    batches = [
        list(zip(t["id"].to_pylist(), seconds(t).tolist(), map(bytes, embeddings(t)), strict=True))
        for t in tables
    ]
    database = sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE sightings (id TEXT PRIMARY KEY, time REAL, embedding BLOB)"
    )

    def insert() -> None:
        for rows in batches:
            with database:
                database.executemany("INSERT INTO sightings VALUES (?, ?, ?)", rows)

    per_s = rate(sum(map(len, batches)), insert)
    database.close()
    return per_s


def bulk_rows(batches: int, repeats: int) -> Iterator[Row]:
    """Time precomputed embeddings into one camera; the median of some runs for each side."""
    random, rows = np.random.default_rng(0), batches * BULK_BATCH
    tables = [
        pa.table(
            {
                "id": [random.bytes(12).hex() for _ in range(BULK_BATCH)],
                "time": time_column(np.arange(start, start + BULK_BATCH, dtype=float)),
                "embedding": embedding_column(random.normal(size=(BULK_BATCH, DIMENSION))),
            }
        )
        for start in range(0, rows, BULK_BATCH)
    ]
    cameras = [f"camera{number}" for number in range(repeats)]
    config = BackboneConfig(kind="precomputed", dimension=DIMENSION)
    with scratch_site(config, {name: {} for name in ["warm", *cameras]}) as site:
        post_all(site, "warm", iter(tables[:2]), 2 * BULK_BATCH)
        ours, theirs = [], []
        for name in cameras:
            theirs.append(bare_sqlite(site.folder.path.parent / f"{name}.sqlite", tables))
            ours.append(rate(rows, lambda name=name: post_all(site, name, iter(tables), rows)))  # type: ignore[misc]
    medians = statistics.median(ours), statistics.median(theirs)
    yield Row("Embeddings/s, HTTP", medians[0], "SQLite, bare", medians[1], (">=", 0.5))


def main(
    models: Annotated[Path | None, typer.Option(help=f"Holds Intel's 0277 and {OSNET}.")] = None,
    crops: int = 2000,
    repeats: int = 3,
    batches: int = 40,
) -> None:
    """Without --models, only precomputed embeddings are measured."""
    if batches:
        print_rows("Precomputed embeddings", list(bulk_rows(batches, repeats)))
    if models and crops:
        for label, name, count in [("0277", "0277", crops), ("OSNet", models / OSNET, 4 * crops)]:
            with tempfile.TemporaryDirectory() as folder:
                config = BackboneConfig.parse(str(name), models)
                rows = list(crop_rows(config, write_crops(Path(folder), count), repeats))
            print_rows(f"Crops with {label}", rows)


if __name__ == "__main__":
    typer.run(main)
