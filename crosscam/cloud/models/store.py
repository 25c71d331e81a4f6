"""The site model in use, the one before it, and the record of how they came to be there.

They are files on the head, where every process of the cloud reaches them.
"""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from crosscam.access.audit import AuditLog
from crosscam.backbones import Backbone
from crosscam.client.site_models import LastFit, ModelInfo
from crosscam.cloud.models.info import model_info
from crosscam.cloud.models.schedule import Baseline
from crosscam.cloud.network import Network
from crosscam.errors import ConflictError, InputError, NotFoundError, StorageFullError
from crosscam.files import replacing
from crosscam.site_model import SiteModel

#: The audit log's name for the site itself. No user can have it.
SITE = "(site)"
_LOAD, _DROP, _PUT_BACK, _FIT = "load model", "drop model", "put back model", "fit model"
_RESUME = "resume fitting"

log = logging.getLogger(__name__)


class Record(BaseModel):
    """What the models' own files do not say."""

    format: Literal[1] = 1
    #: The backbone that all but `paused` is about.
    fingerprint: str
    paused: bool = False
    #: When the model in use, and the one before, were fitted or loaded; by version.
    since: dict[str, datetime] = {}
    previous: str | None = None
    last_fit: LastFit | None = None
    baseline: Baseline | None = None
    #: The steady lag of each live camera, as of the baseline.
    lags: dict[str, float] = {}


class ModelStore:
    """One process's view of the files. It is safe from threads, and beside other processes'."""

    def __init__(self, network: Network, backbone: Backbone, audit: AuditLog) -> None:
        self.backbone, self._audit, self._network = backbone, audit, network
        folder = network.folder
        self._file = folder.model_file
        self._previous_file = folder.cloud_dir / "model-previous.npz"
        self._record_file = folder.cloud_dir / "model.json"
        self._changing = FileLock(folder.run_dir / "model.lock")
        self._loading = threading.Lock()
        self._loaded: tuple[object, SiteModel | None] = (object(), None)

    def stamp(self) -> object:
        """Return a value that changes when the model's file does; None if there is none."""
        try:
            status = self._file.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def current(self) -> SiteModel | None:
        """Return the model in use."""
        with self._loading:
            while (stamp := self.stamp()) != self._loaded[0]:
                content = _read(self._file)
                model = SiteModel.from_bytes(content) if content else None
                self._loaded = stamp, model
            return self._loaded[1]

    def record(self) -> Record:
        """Return the record. One that is missing or damaged is made anew."""
        if record := self._stored_record():
            return record
        with self._changing:
            if not (record := self._stored_record()):
                record = Record(fingerprint=self.backbone.fingerprint, paused=self._was_paused())
                if model := self._unless_damaged():
                    record.since[model.version] = self._since(model, record)
                with suppress(StorageFullError):
                    self._save(record)
            return record

    def info(self) -> ModelInfo | None:
        """Describe the model in use."""
        model = self.current()
        return model_info(model, self._since(model, self.record())) if model else None

    @contextmanager
    def editing(self) -> Iterator[Record]:
        """Yield the record, and store it as it is left."""
        with self._changing:
            yield (record := self.record())
            self._save(record)

    def load(self, user: str, content: bytes) -> ModelInfo:
        """Put a model's file to use unchecked, and pause self-fitting."""
        model, backbone = SiteModel.from_bytes(content), self.backbone
        if (
            model.fingerprint not in (None, backbone.fingerprint)
            or model.dimension != backbone.dimension
        ):
            raise InputError(
                f"the model is for {model.fingerprint or 'embeddings'} of {model.dimension}"
                f" numbers, but the site uses {backbone.fingerprint} of {backbone.dimension}:"
                " fit it on this site's embeddings"
            )
        self._switch(user, _LOAD, content, model.version)
        return model_info(model, self._since(model, self.record()))

    def drop(self, user: str) -> None:
        """Search on appearance alone, and pause self-fitting."""
        self._switch(user, _DROP, b"", None)

    def put_back(self, user: str) -> ModelInfo:
        """Swap the model in use with the one before, and pause self-fitting."""
        with self._changing:
            if not (self.record().previous and (content := _read(self._previous_file))):
                raise NotFoundError("the site has no earlier model to put back")
            model = SiteModel.from_bytes(content)
            self._switch(user, _PUT_BACK, content, model.version)
        return model_info(model, self._since(model, self.record()))

    def install(self, user: str, model: SiteModel, rival: SiteModel | None, cause: str) -> None:
        """Put to use a model that has beaten `rival`, unless an admin has stepped in meanwhile."""
        with self._changing:
            replaced = _version(self.current()) != _version(rival)
            if replaced or (user == SITE and self.record().paused):
                raise ConflictError("an admin changed the site model during the fit")
            check = model.check and model.check.model_dump(exclude={"passed", "reason"})
            self._switch(user, _FIT, model.to_bytes(), model.version, cause=cause, check=check)

    def resume(self, user: str) -> None:
        """Let the site fit itself again, starting with what it holds now."""
        with self.editing() as record:
            if record.paused:
                record.paused, record.baseline = False, None
                self._audit.record(user, _RESUME)

    def _switch(
        self, user: str, action: str, content: bytes, version: str | None, **details: object
    ) -> None:
        with self._changing:
            if content:
                self._prepare_cameras(content)
            record, old, files = self.record(), self._unless_damaged(), {}
            if old and old.version != version:
                record.since[old.version], record.previous = self._since(old, record), old.version
                files[self._previous_file] = _read(self._file)
            elif version and version == record.previous:
                record.previous, files[self._previous_file] = None, b""
            if version:
                record.since.setdefault(version, datetime.now(UTC))
            record.since = {
                v: t for v, t in record.since.items() if v in (version, record.previous)
            }
            record.paused |= action != _FIT
            files |= {self._record_file: record.model_dump_json().encode(), self._file: content}
            with _replacing(files):
                self._audit.record(user, action, version=version, replaced=_version(old), **details)
        self._network.load_model()

    def _prepare_cameras(self, content: bytes) -> None:
        """A large gallery takes longer to regroup than a round may wait."""
        path = self._network.folder.coming_model_file
        try:
            with _replacing({path: content}):
                pass
            self._network.prepare_model()
        finally:
            path.unlink(missing_ok=True)

    def _stored_record(self) -> Record | None:
        try:
            record = Record.model_validate_json(self._record_file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            log.warning("%s is damaged, and is made anew", self._record_file)
            return None
        if record.fingerprint != self.backbone.fingerprint:
            return Record(fingerprint=self.backbone.fingerprint, paused=record.paused)
        return record

    def _was_paused(self) -> bool:
        """Whether an admin chose the model in use, as the audit log tells it."""
        pausing = (_LOAD, _DROP, _PUT_BACK)
        return self._audit.latest_of((*pausing, _FIT, _RESUME)) in pausing

    def _unless_damaged(self) -> SiteModel | None:
        try:
            return self.current()
        except InputError:
            return None

    def _since(self, model: SiteModel, record: Record) -> datetime:
        """A model that the site did not put in place itself is as old as its file."""
        if model.version not in record.since:
            with suppress(FileNotFoundError):
                return datetime.fromtimestamp(self._file.stat().st_mtime, UTC)
        return record.since.get(model.version, datetime.now(UTC))

    def _save(self, record: Record) -> None:
        with _replacing({self._record_file: record.model_dump_json().encode()}):
            pass


def _version(model: SiteModel | None) -> str | None:
    return model.version if model else None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


@contextmanager
def _replacing(files: Mapping[Path, bytes]) -> Iterator[None]:
    try:
        with replacing({path: content or None for path, content in files.items()}):
            yield
    except OSError as error:
        raise StorageFullError(f"cannot store the model: {error.strerror}") from error
