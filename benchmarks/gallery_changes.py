"""First rounds on one camera that holds a whole scenario, while its gallery changes.

The rounds run in the gallery's own process, so they share its interpreter as they do in an actor.
"""

import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.report import Row, print_rows
from benchmarks.scenario import BUDGET
from benchmarks.stock import Stock
from crosscam.config import SearchConfig
from crosscam.gallery.durable import DurableGallery
from crosscam.records.digests import row_digests
from crosscam.records.schema import embeddings, seconds, time_column
from crosscam.search.loop import Search
from crosscam.search.protocol import Exchange, Reply, Request
from crosscam.search.query import Query
from crosscam.search.scoring.bidder import Bidder
from crosscam.site_folder import GALLERY_FILE

#: The share of the sightings that the expiry takes, and then the size cap.
_SHARE = 0.1
_LATE_BATCHES, _LATE_ROWS = 10, 200
_ERASED_S = 3600


class _Site:
    """One gallery, and searches for stored sightings that no change removes."""

    def __init__(self, stock: Stock, gallery: DurableGallery) -> None:
        self.gallery, self.model = gallery, stock.model
        self._bidder = Bidder({gallery.camera: gallery})
        self._bidder.set_model(self.model)
        #: A site, too, lets the rounds of the old model end before it drops that model.
        self._searching = threading.Lock()
        self._targets = gallery.sample(2000).take(np.arange(0, 2000, 40))
        self.times = seconds(stock.dataset.gallery)
        self._expiring_before = float(np.quantile(gallery.store.listing()["stamp"], _SHARE))
        self._late = stock.dataset.train.select(["id", "time", "embedding"])

    def names(self) -> list[str]:
        return [self.gallery.camera]

    def exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        return Exchange([self._bidder.answer(request)])

    def first_round(self, number: int) -> float:
        """Return its seconds. Every other one is for a photo alone, which scans everything."""
        target = self._targets.slice(number // 2 % len(self._targets), 1)
        place = {"camera": self.gallery.camera, "time": seconds(target)[0]} if number % 2 else {}
        query = Query(embedding=embeddings(target)[0], budget=BUDGET, **place)
        began = time.perf_counter()
        with self._searching:
            matches = Search.start(query, self, self.model).next_round().matches
        elapsed = time.perf_counter() - began
        # With a place and time, the query's own visit comes last.
        found = place or target["id"][0].as_py() in {match.crop.id for match in matches}
        if len(matches) < BUDGET or not found:
            raise RuntimeError(f"a wrong round: {len(matches)} crops; found: {bool(found)}")
        return elapsed

    def new_model(self) -> None:
        appearance = self.model.appearance
        appearance = appearance.model_copy(update={"means": appearance.means * np.float32(0.99)})
        model = self.model.model_copy(update={"appearance": appearance})
        model = model.from_bytes(model.to_bytes())
        self._bidder.prepare_model(model)
        self.model = model
        with self._searching:
            self._bidder.set_model(model)

    def late_rows(self) -> None:
        rng = np.random.default_rng(0)
        for batch in range(_LATE_BATCHES):
            table = self._late.slice(batch * _LATE_ROWS, _LATE_ROWS)
            times = time_column(rng.choice(self.times, len(table)))
            table = table.set_column(1, "time", times)
            if len(self.gallery.add(table, row_digests(table))[0].fresh) < len(table):
                raise RuntimeError("late rows were not stored")

    def erasure(self) -> None:
        middle = float(np.median(self.times))
        if not self.gallery.erase_times(middle, middle + _ERASED_S, time.time(), 0, dry_run=False):
            raise RuntimeError("nothing was erased")

    def expiry(self) -> None:
        self.gallery.expire(arrived_before=self._expiring_before)

    def size_cap(self) -> None:
        self.gallery.expire(max_bytes=(1 - _SHARE) * self.gallery.stored_bytes)


def report(stock: Stock) -> None:
    deadline_s = SearchConfig().deadline_s
    with TemporaryDirectory() as directory:
        shutil.copytree(stock.one_camera, directory, dirs_exist_ok=True)
        path = Path(directory, GALLERY_FILE)
        with closing(stock.open_gallery(stock.model.cameras[0], path)) as gallery:
            site, total = _Site(stock, gallery), len(gallery.index)
            changes: dict[str, Callable[[], object]] = {
                "No change": lambda: time.sleep(2),
                "A new model": site.new_model,
                "Late rows": site.late_rows,
                "An erasure": site.erasure,
                "An expiry": site.expiry,
                "A size cap": site.size_cap,
            }
            rows = [_during(site, name, change, deadline_s) for name, change in changes.items()]
    print_rows(f"The longest round, in seconds, on one camera of {total:,} sightings", rows)


def _during(site: _Site, name: str, change: Callable[[], object], deadline_s: float) -> Row:
    before, began, times = len(site.gallery.index), time.perf_counter(), []
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(change)
        for number in count():
            times.append(site.first_round(number))
            if done.done() and number:
                break
        done.result()
    rows, took_s = len(site.gallery.index) - before, time.perf_counter() - began
    measure = f"{name}: {rows:+,} rows, {took_s:.1f} s, {len(times)} rounds"
    return Row(measure, max(times), "the deadline", deadline_s, ("<=", 1))
