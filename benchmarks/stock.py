"""Simulated data sets, galleries and site models, built once and kept in a cache.

The cache is `$CROSSCAM_BENCH_CACHE`, or else ~/.cache/crosscam-bench. It takes about 21 GB.
To fit a scenario's model again, delete the folder `model` in that scenario's folder.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cluster.commands._output import note
from cluster.launch import LaunchedSite, launched
from cluster.placement import machine_size, packing_for
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.evaluation.dataset import Dataset, split_of
from crosscam.gallery.durable import DurableGallery
from crosscam.records.digests import row_digests
from crosscam.records.schema import seconds, time_column
from crosscam.search.scoring.bidder import Bidder
from crosscam.simulation.network import SPLITS, Content, Simulation
from crosscam.simulation.scenario import Scenario
from crosscam.site_file import create_site
from crosscam.site_folder import GALLERY_FILE, SiteFolder
from crosscam.site_model import SiteModel

CACHE = Path(os.environ.get("CROSSCAM_BENCH_CACHE", "~/.cache/crosscam-bench")).expanduser()
#: One user sends every request and closes no search.
LIMITS = {"requests_per_s": 100_000, "open_searches": 100_000}
_MODEL = "model"
_BATCH = 10_000


@dataclass(frozen=True)
class Stock:
    """One scenario. With `latest`, only that many of its last sightings, and their queries."""

    scenario: Scenario
    latest: int | None = None

    @cached_property
    def dataset(self) -> Dataset:
        """Its tables, without crops, mapped from disk."""
        folder = self._kept("tables", self._write_tables)
        train, queries, gallery = (
            pa.ipc.open_stream(pa.memory_map(str(folder / split))).read_all() for split in SPLITS
        )
        if self.latest:
            since = pc.field("time") >= time_column(np.sort(seconds(gallery)))[-self.latest]
            queries, gallery = queries.filter(since), gallery.filter(since)
        return Dataset(train, queries, gallery)

    @cached_property
    def model(self) -> SiteModel:
        """Fitted on the train split, once."""
        if not (self._folder / _MODEL).exists():
            from crosscam.fitting.fit import fit

            note("Fitting a site model")
            self.keep(fit(self.dataset.train))
        return SiteModel.load(self._folder / _MODEL / "model")

    def keep(self, model: SiteModel) -> None:
        """Store a model that was fitted on the train split, to be `model` from now on."""
        shutil.rmtree(self._folder / _MODEL, ignore_errors=True)
        self._kept(_MODEL, lambda folder: model.save(folder / "model"))

    @property
    def galleries(self) -> SiteFolder:
        """A site's folder that holds nothing but its cameras' galleries."""
        return SiteFolder(self._kept(f"galleries-{self.latest or 'all'}", self._write_galleries))

    @property
    def one_camera(self) -> Path:
        """A camera's folder that holds every camera's sightings, without crops, in time order."""
        return self._kept("one-camera", self._write_one_camera)

    def open_gallery(self, camera: str, path: Path) -> DurableGallery:
        backbone = load_backbone(BackboneConfig.parse(self._backbone))
        return DurableGallery(camera, path, backbone.fingerprint, backbone.dimension)

    @contextmanager
    def site(self, **settings: Any) -> Iterator[LaunchedSite]:
        """Serve its galleries, with a new cloud state. Cameras are packed unless `settings` say."""
        basics = {
            "simulated": True,
            "retention": "forever",
            "fitting": {"automatic": False},
            "backbone": self._backbone,
            "limits": LIMITS,
            "cameras_per_actor": packing_for(self.scenario.cameras, *machine_size()),
            "cameras": {name: {} for name in self.dataset.cameras},
        }
        with TemporaryDirectory() as directory:
            folder = SiteFolder(Path(directory))
            create_site(folder, basics | settings)
            folder.cameras_dir.symlink_to(self.galleries.cameras_dir)
            self.model.save(folder.model_file)
            with launched(folder) as site:
                yield site

    def drop_galleries(self) -> None:
        """Forget galleries that a benchmark has written to."""
        shutil.rmtree(self._folder / f"galleries-{self.latest or 'all'}")

    @property
    def _backbone(self) -> str:
        return f"precomputed:{self.scenario.dimension}"

    @property
    def _folder(self) -> Path:
        digest = hashlib.sha256(repr(self.scenario).encode()).hexdigest()[:8]
        return CACHE / f"{self.scenario.cameras}-cameras-{digest}"

    def _kept(self, name: str, write: Callable[[Path], None]) -> Path:
        folder = self._folder / name
        if not folder.exists():
            note(f"Building {folder}")
            self._folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self._folder) as partial:
                (Path(partial) / name).mkdir()
                write(Path(partial) / name)
                (Path(partial) / name).rename(folder)
        return folder

    def _write_tables(self, folder: Path) -> None:
        with ExitStack() as stack:
            writers = {}
            for table in Simulation(self.scenario).camera_tables():
                for split in SPLITS:
                    if split not in writers:
                        writer = pa.ipc.new_stream(str(folder / split), table.schema)
                        writers[split] = stack.enter_context(writer)
                    writers[split].write_table(split_of(table, split))

    def _write_galleries(self, folder: Path) -> None:
        since = pc.field("time") >= pc.min(self.dataset.gallery["time"])
        simulation = Simulation(self.scenario)
        tables = simulation.camera_tables(Content.POOLED)
        for name, table in zip(simulation.streets.names, tables, strict=True):
            rows = split_of(table, "gallery").filter(since).drop_columns(["identity", "split"])
            with closing(self.open_gallery(name, SiteFolder(folder).gallery_file(name))) as gallery:
                gallery.add(rows, row_digests(rows))

    def _write_one_camera(self, folder: Path) -> None:
        table, name = self.dataset.gallery, self.model.cameras[0]
        table = table.select(["id", "time", "embedding"]).sort_by("time")
        with closing(self.open_gallery(name, folder / GALLERY_FILE)) as gallery:
            for start in range(0, len(table), _BATCH):
                rows = table.slice(start, _BATCH)
                gallery.add(rows, row_digests(rows))
            Bidder({name: gallery}).set_model(self.model)
