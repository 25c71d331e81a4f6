"""Put a case's clips, and the video of its route, into an export. It holds one clip at a time."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import IO, Any

from crosscam.cases.archive import SignedZip
from crosscam.cases.stops import Stop, clips_of, local_time, recorded_stops
from crosscam.cases.video import RouteVideo, VideoWriter, shots
from crosscam.client.case_models import Case, KeptClip
from crosscam.client.clip_models import Clip
from crosscam.errors import InputError, NotFoundError

ROUTE_FILE = "route.mp4"
_NOT_KEPT = "the case was saved before crosscam kept clips"


class VideoExport:
    """
    Args:
        read: Returns the case's copy of a clip.
        scratch: Opens a temporary file.
    """

    def __init__(
        self,
        case: Case,
        archive: SignedZip,
        read: Callable[[KeptClip], Clip],
        scratch: Callable[[], IO[bytes]],
        blur: bool,
    ) -> None:
        self._case, self._archive, self._read = case, archive, read
        self._scratch, self._blur = scratch, blur
        self._reasons = {each.visit: each.reason for each in case.missing_clips}
        #: The time of the latest frame that the route shows of each visit.
        self._reached: dict[str, datetime] = {}

    def write(self) -> dict[str, Any]:
        """Add the files, and return what `case.json` says of them."""
        stops, route_file = recorded_stops(self._case), None
        if not self._case.clips:
            visits = [self._visit(stop, stops, None) for stop in stops]
        else:
            with self._scratch() as file:
                with RouteVideo(file) as route:
                    visits = [self._visit(stop, stops, route) for stop in stops]
                route_file = {
                    "file": ROUTE_FILE,
                    "sha256": self._archive.copy(ROUTE_FILE, file),
                    "duration_s": round(route.seconds, 3),
                }
        return {"others_blurred": self._blur, "route_video": route_file, "visits": visits}

    def _visit(self, stop: Stop, stops: list[Stop], route: RouteVideo | None) -> dict[str, Any]:
        kept = clips_of(stop, stops, self._case.clips)
        reason = self._reasons.get(stop.visit, None if kept else _NOT_KEPT)
        shared = next(
            (s.mark for s in stops if kept and s.visit == kept[0].visit != stop.visit), None
        )
        clips, began_s = [], route.seconds if route else None
        if route and not shared:
            for number, each in enumerate(kept, start=1):
                name = f"clips/{stop.mark if stop.matches else 'query':0>4}-{number}.mp4"
                try:
                    clips.append(self._clip(stop, self._read(each), name, route))
                except (InputError, NotFoundError) as error:
                    reason = str(error)
            if not clips:
                route.show_crop(stop.image, self._caption(stop, stop.time, "no video"))
        return {
            "mark": stop.mark,
            "visit": stop.visit,
            "camera": stop.camera,
            "time_utc": _utc(stop.time),
            "matches": stop.matches,
            "note": self._case.visit_notes.get(stop.visit),
            "clips": clips,
            "in_clip_of": shared,
            "missing_video": reason,
            "route_at_s": None if shared or began_s is None else round(began_s, 3),
        }

    def _clip(self, stop: Stop, clip: Clip, name: str, route: RouteVideo) -> dict[str, Any]:
        with self._scratch() as file:
            with ExitStack() as stack:
                if self._blur:
                    blurred = stack.enter_context(VideoWriter(file, clip.width, clip.height))
                else:
                    file.write(clip.video)
                for shot in shots(clip, self._blur):
                    if self._blur:
                        blurred.add(shot.picture, shot.seconds)
                    time = clip.start + timedelta(seconds=shot.boxes.at_s)
                    if time >= self._reached.get(stop.visit, time):  # Its clips may overlap.
                        self._reached[stop.visit] = time
                        remark = "others blurred" if self._blur else ""
                        route.show(shot, self._caption(stop, time, remark))
            digest = self._archive.copy(name, file)
        return {
            "file": name,
            "sha256": digest,
            "unblurred_sha256": hashlib.sha256(clip.video).hexdigest(),
            "start_utc": _utc(clip.start),
            "duration_s": clip.duration_s,
            "gaps_s": clip.gaps,
        }

    def _caption(self, stop: Stop, time: datetime, remark: str) -> list[str]:
        place = f"Visit {stop.mark}" if stop.matches else "Query"
        when = local_time(time, self._case.zone_of(stop.camera))
        return [f"{place}: {stop.camera}", f"{when}  ·  {remark}" if remark else when]


def _utc(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds")
