"""Send checked rows to a site's cameras, several batches at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscam.client.camera_models import IngestReply
from crosscam.client.client import Client
from crosscam.records.columns import printable
from crosscam.records.provenance import backbone_of
from crosscam.records.validation import Checked, Refusal

#: Enough that a camera always has the next batch at hand, and few enough not to crowd searches.
IN_FLIGHT = 3
MAX_REQUEST_BYTES = 8 * 2**20


@dataclass
class Totals:
    """What became of the rows sent so far."""

    stored: int = 0
    duplicates: int = 0
    refused: list[Refusal] = field(default_factory=list)

    def refuse_file(self, path: Path, cause: object) -> None:
        """Note a whole file that was not stored, or not to its end."""
        reason = str(cause).removeprefix(f"{path}: ")
        self.refused.append(Refusal(0, printable(str(path)), printable(reason)))


class Sender:
    """Overlaps reading, the network and the cameras' work. Leaving the block waits for all.

    Args:
        cameras: The site's cameras. Rows of any other are refused.
        totals: Where the replies are added up.
        on_done: Called with the number of rows each time that some have been dealt with.
    """

    def __init__(
        self, client: Client, cameras: set[str], totals: Totals, on_done: Callable[[int], None]
    ) -> None:
        self.totals = totals
        self._client, self._cameras, self._on_done = client, cameras, on_done
        self._pool = ThreadPoolExecutor(IN_FLIGHT)
        self._pending: deque[tuple[Checked, Future[IngestReply]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.wait()
        finally:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def send(self, batch: Checked) -> None:
        """Queue a batch, after waiting for earlier ones if too many are under way."""
        self._refuse(batch.refused)
        for camera, part in _by_camera(replace(batch, refused=[])):
            if camera not in self._cameras:
                reason = f"the site has no camera {camera!r}"
                self._refuse(part.without(dict.fromkeys(range(len(part.rows)), reason)).refused)
                continue
            for piece in _small_enough(part):
                self.wait(leave=2 * IN_FLIGHT)
                self._pending.append((piece, self._pool.submit(self._post, camera, piece.table)))

    def wait(self, leave: int = 0) -> None:
        """Return once all but `leave` requests are acknowledged."""
        while len(self._pending) > leave:
            piece, request = self._pending.popleft()
            reply = request.result()
            self.totals.stored += reply.stored
            self.totals.duplicates += reply.duplicates
            self._on_done(len(piece.rows) - len(reply.refused))
            self._refuse(piece.without({row.row: row.reason for row in reply.refused}).refused)

    def _post(self, camera: str, table: pa.Table) -> IngestReply:
        labels = [name for name in ("identity", "split") if name in table.column_names]
        unlabelled = table.drop_columns(labels)
        return self._client.add_sightings(camera, unlabelled, fingerprint=backbone_of(table))

    def _refuse(self, refused: list[Refusal]) -> None:
        self.totals.refused += refused
        self._on_done(len(refused))


def _by_camera(batch: Checked) -> Iterator[tuple[str, Checked]]:
    encoded = pc.dictionary_encode(batch.table["camera"].combine_chunks())
    codes = encoded.indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(codes)))
    for camera, positions in zip(encoded.dictionary.to_pylist(), groups, strict=False):
        yield camera, batch.take(positions)


def _small_enough(part: Checked) -> Iterator[Checked]:
    if part.table.nbytes <= MAX_REQUEST_BYTES or len(part.rows) == 1:
        yield part
        return
    for half in np.array_split(np.arange(len(part.rows)), 2):
        yield from _small_enough(part.take(half))
