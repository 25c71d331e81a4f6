"""The client's calls for one camera's recordings."""

from dataclasses import dataclass
from datetime import datetime

from crosscam.client.transport import Transport, segment
from crosscam.records.recordings import Ending, Enrolment, NewRecording, Recording


@dataclass(frozen=True)
class RecordingCalls:
    """Enrol, finish and list recordings."""

    transport: Transport
    camera: str

    def enrol(self, new: NewRecording) -> Enrolment:
        """Announce a recording, or raise `ConflictError` if it is known with another start."""
        return self.transport.call(Enrolment, "POST", self._path, new, repeatable=True)

    def finish(self, ending: Ending) -> None:
        """Say that all of a recording's sightings are stored."""
        content = ending.model_dump_json().encode()
        self.transport.request("POST", f"{self._path}/finished", content=content, repeatable=True)

    def latest(self, *, before: datetime | None = None, limit: int = 100) -> list[Recording]:
        """Return the recordings with their hashes and starts, the latest first."""
        params = {"before": before and before.isoformat(), "limit": limit}
        return self.transport.call(list[Recording], "GET", self._path, params=params)

    @property
    def _path(self) -> str:
        return f"/v1/cameras/{segment(self.camera)}/recordings"
