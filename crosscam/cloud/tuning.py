"""Drawing a site's crops for `crosscam tune`. They pass through the cloud, which keeps none."""

import time
from collections.abc import Iterable

import pyarrow as pa

from crosscam.access.roles import User
from crosscam.camera.tuning import StillStored, TakeCrops
from crosscam.client.tuning_models import MOST_CROPS_A_CALL, SightingIds, TuningSample
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.stores.searches import Copy
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import InputError, TooLargeError
from crosscam.monitoring.events import BrowseEvent, SampleEvent
from crosscam.records.provenance import with_backbone
from crosscam.records.schema import SCHEMA, seconds


class Tuning:
    def __init__(self, stores: Stores, network: Network, models: ModelStore) -> None:
        self._stores, self._network, self._models = stores, network, models

    def sample(self, user: User, request: TuningSample) -> pa.Table:
        """Return sightings as a fit draws them: with embeddings, and without crops."""
        began, model = time.time(), self._models.current()
        clocks = model.clocks if model else ()
        table, missing = self._network.sample(request.limit, clocks, request.seed)
        if table is None:
            raise InputError("no camera that answered has any sightings to tune on")
        self._stores.count(SampleEvent(table.nbytes))
        rows = zip(
            table["camera"].to_pylist(), table["id"].to_pylist(), seconds(table), strict=True
        )
        self._release(
            user, "draw tuning sample", began, rows, sightings=len(table), missing=missing
        )
        return with_backbone(table, self._models.backbone.fingerprint)

    def crops(self, user: User, wanted: SightingIds) -> pa.Table:
        """Return the `camera`, `id` and `image` of those sightings that have a crop."""
        if wanted.count() > MOST_CROPS_A_CALL:
            raise TooLargeError(f"ask for at most {MOST_CROPS_A_CALL} crops at a time")
        began = time.time()
        found = self._network.each(TakeCrops(self._cameras(wanted), wanted.ids))
        crops = [crop for each in found.values() for crop in each]
        self._stores.count(BrowseEvent(len(crops), sum(len(crop.image or b"") for crop in crops)))
        rows = ((crop.camera, crop.id, crop.time) for crop in crops)
        counts = {camera: len(each) for camera, each in found.items()}
        self._release(user, "take tuning crops", began, rows, crops=counts)
        schema = pa.schema(map(SCHEMA.field, ("camera", "id", "image")))
        return pa.table(
            [[getattr(crop, name) for crop in crops] for name in schema.names], schema=schema
        )

    def remaining(self, wanted: SightingIds) -> SightingIds:
        """Return those sightings that a camera says it still has."""
        return SightingIds(ids=self._network.each(StillStored(self._cameras(wanted), wanted.ids)))

    def _cameras(self, wanted: SightingIds) -> tuple[str, ...]:
        """A camera may have been removed since the sample was drawn."""
        return tuple(name for name in self._network.names() if name in wanted.ids)

    def _release(
        self,
        user: User,
        action: str,
        began: float,
        rows: Iterable[tuple[str, str, float]],
        **details: object,
    ) -> None:
        """Audit the sightings that are about to leave, unless one is being erased."""
        places = [Copy(0, 0, *row, began, None, "", None) for row in rows]
        with self._stores.turn():
            self._stores.erasures.refuse_erased(began, places)
            self._stores.audit.record(user.name, action, **details)
