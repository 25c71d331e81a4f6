"""A case's video, and its export. Neither holds a lock while it reads or encodes."""

import errno
import hashlib
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from typing import IO

from crosscam.access.roles import User
from crosscam.cases.export import write_export
from crosscam.cases.signing import fingerprint, public_pem
from crosscam.cases.stops import clips_of, recorded_stops
from crosscam.client.case_models import Case, PublicKey
from crosscam.client.clip_models import Clip
from crosscam.cloud.cases.keeping import KeptCases
from crosscam.cloud.wire import seconds
from crosscam.config import MB
from crosscam.errors import NotFoundError, StorageFullError, TooManyRequestsError

#: Each takes a core while it encodes.
MOST_EXPORTS_AT_ONCE = 2
#: The zip, and the route's video on its way into it, as a multiple of the case's clips.
_ROOM_FOR_AN_EXPORT = 8

_encoders = threading.BoundedSemaphore(MOST_EXPORTS_AT_ONCE)


class Cases(KeptCases):
    """The saved cases, and what is shown of them."""

    def public_key(self) -> PublicKey:
        key = self._stores.signing_key.load().public_key()
        return PublicKey(pem=public_pem(key), fingerprint=fingerprint(key))

    def clip(self, user: User, case_id: str, visit: str, start: datetime | None) -> Clip:
        """Return the case's copy of a visit's clip, or its part that is nearest to `start`."""
        case = self._whole(user, case_id)
        stops = recorded_stops(case)
        stop = next((each for each in stops if each.visit == visit), None)
        if not stop or not (parts := clips_of(stop, stops, case.clips)):
            reasons = {each.visit: each.reason for each in case.missing_clips}
            raise NotFoundError(reasons.get(visit, "the case has no clip of this visit"))
        at_s = seconds(start, case.zone_of(stop.camera)) or stop.time.timestamp()
        place = max(
            (n for n, part in enumerate(parts) if part.start.timestamp() <= at_s), default=0
        )
        clip = self._stores.case_clips.read(case_id, parts[place])
        clip.earlier = parts[place - 1].start if place else None
        clip.later = parts[place + 1].start if parts[place + 1 :] else None
        shown = {"camera": clip.camera, "start": clip.start, "seconds": clip.duration_s}
        self._stores.audit.record(user.name, "view clip", case=case_id, **shown)
        return clip

    def export(self, user: User, case_id: str, blur: bool = True) -> IO[bytes]:
        """Return a case's zip as a temporary file, which is gone once the caller closes it."""
        stores, case = self._stores, self._whole(user, case_id)
        with ExitStack() as stack, self._making_room(case):
            file = stack.enter_context(self._scratch())
            write_export(
                file,
                case,
                exported_by=user.name,
                key=stores.signing_key.load(),
                read_clip=partial(stores.case_clips.read, case_id),
                scratch=self._scratch,
                blur=blur,
            )
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            file.seek(0)
            if not stores.cases.find(user, case_id):
                raise NotFoundError(f"there is no case {case_id!r} any more")
            stores.audit.record(user.name, "export case", case=case_id, sha256=digest, blur=blur)
            stack.pop_all()
        return file

    def _scratch(self) -> IO[bytes]:
        """The file has no name, so a kill leaves nothing. A small one needs no room on the disk."""
        return tempfile.SpooledTemporaryFile(MB, dir=str(self._network.folder.cloud_dir))

    @contextmanager
    def _making_room(self, case: Case) -> Iterator[None]:
        full = StorageFullError("the head's disk has no room for this export")
        with ExitStack() as stack:
            if case.clips:
                needed = _ROOM_FOR_AN_EXPORT * sum(clip.size_bytes for clip in case.clips)
                if shutil.disk_usage(self._network.folder.cloud_dir).free < needed:
                    raise full
                if not _encoders.acquire(blocking=False):
                    raise TooManyRequestsError("other cases are being exported; try again soon")
                stack.callback(_encoders.release)
            try:
                yield
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise full from error
