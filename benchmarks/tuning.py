"""`crosscam tune` on Market-1501's images, with identities hidden and no query image used.

The tuned backbone then runs the live and open protocols. A third protocol, `new`, fits on the
people who were tuned on and searches among the other split's, as a site does the day after.
"""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import typer

from cluster.commands._output import note, progress
from cluster.commands._reports import print_open, print_report
from cluster.commands._tables import embedded
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.evaluation import plans
from crosscam.evaluation.dataset import Dataset, split_of
from crosscam.evaluation.open_world import WAYS, half_absent
from crosscam.evaluation.study import open_study, study
from crosscam.evaluation.workers import Worker
from crosscam.fitting.familiar import FAMILIAR
from crosscam.fitting.fit import fit
from crosscam.records.tables import read_table
from crosscam.tuning.run import Run
from crosscam.tuning.settings import Settings
from crosscam.tuning.sources import read_crops

_FOLDERS = {"train": "bounding_box_train", "gallery": "bounding_box_test"}
_NEW_QUERIES = 1200


class Split(StrEnum):
    TRAIN = "train"
    GALLERY = "gallery"


class Protocol(StrEnum):
    LIVE = "live"
    OPEN = "open"
    NEW = "new"
    #: The same, with a fit that is not told which crops were tuned on.
    NEW_UNGUARDED = "new-unguarded"


def main(
    market: Path,
    keep: Annotated[Path, typer.Option(help="A folder. Steps whose files are there are skipped.")],
    backbone: Annotated[str, typer.Option(help="The one to tune.")],
    on: Split = Split.TRAIN,
    minutes: float = 20,
    models: Path | None = None,
    protocol: list[Protocol] | None = None,
    queries: Annotated[int | None, typer.Option(help="Ask only so many; 0 only tunes.")] = None,
    jobs: int = 1,
) -> None:
    keep.mkdir(parents=True, exist_ok=True)
    tuned, vectors = keep / f"{on}.tuned", keep / f"{on}.parquet"
    if not tuned.exists():
        _tune(market / _FOLDERS[on], BackboneConfig.parse(backbone, models), tuned, minutes)
    if queries == 0 or not tuned.exists():
        return
    if not vectors.exists():
        table = embedded(read_table(market, images=True), market, str(tuned), None)
        pq.write_table(table.drop_columns("image"), vectors)
    table = pq.read_table(vectors)
    dataset = Dataset.of(table).with_queries(queries or len(table))
    for each in protocol or Protocol:
        print(f"\nTuned on the {on} split; the protocol `{each}`")
        if each == Protocol.LIVE:
            print_report(study(str(market), dataset, [plans.live()], jobs)[0])
        elif each == Protocol.OPEN:
            print_open(open_study(dataset, dataset.budget, jobs))
        else:
            _new_people(table, on, dataset, guarded=each == Protocol.NEW)


def _tune(folder: Path, settings: BackboneConfig, out: Path, minutes: float) -> None:
    cpu_began = time.process_time()
    run = Run(load_backbone(settings), out, Settings(60 * minutes, say=note, bar=progress))
    outcome = run.tune(read_crops(folder, "UTC", run.most_crops).drop_columns("identity"))
    print(outcome.model_dump_json(indent=2))
    cpu_minutes = (time.process_time() - cpu_began) / 60
    print(f"{cpu_minutes:.1f} minutes of CPU; threads: {torch.get_num_threads()}")


def _new_people(table: pa.Table, on: Split, dataset: Dataset, guarded: bool) -> None:
    rows = split_of(table, on).drop_columns(["identity", *[FAMILIAR] * (not guarded)])
    if on == Split.GALLERY:
        order = np.random.default_rng(0).permutation(len(dataset.train))
        asked = min(_NEW_QUERIES, len(dataset.queries))
        dataset = Dataset(
            rows, dataset.train.take(order[:asked]), dataset.train.take(order[asked:])
        )
    if not (model := fit(rows)).calibrated:
        print("The site model states no probabilities.")
        return
    worker = Worker(half_absent(dataset))
    print_open([worker.ask(way, model, dataset.budget) for way in WAYS])


if __name__ == "__main__":
    typer.run(main)
