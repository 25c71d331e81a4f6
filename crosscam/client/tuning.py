"""The client's calls by which `crosscam tune` draws a site's crops."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from crosscam.client.transport import Transport
from crosscam.client.tuning_models import SightingIds, TuningSample

if TYPE_CHECKING:
    import pyarrow as pa


class TuningCalls(Transport):
    """For admins. The site counts and audits what it sends, and keeps none of it."""

    def tuning_sample(self, request: TuningSample) -> "pa.Table":
        """Return sightings with their embeddings, and without their crops."""
        return self._table("/v1/tuning/sample", request)

    def tuning_crops(self, wanted: SightingIds) -> "pa.Table":
        """Return the `camera`, `id` and `image` of those sightings that have a crop."""
        return self._table("/v1/tuning/crops", wanted)

    def still_stored(self, wanted: SightingIds) -> SightingIds:
        """Return those sightings that a camera says it still has."""
        return self.call(SightingIds, "POST", "/v1/tuning/remaining", wanted, repeatable=True)

    def _table(self, path: str, body: BaseModel) -> "pa.Table":
        import pyarrow as pa

        content = body.model_dump_json().encode()
        response = self.request("POST", path, content=content, repeatable=True)
        return pa.ipc.open_stream(response.content).read_all()
