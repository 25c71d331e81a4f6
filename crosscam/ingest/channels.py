"""Decide which of the site's cameras each file of a recorder's export is from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from crosscam.errors import InputError
from crosscam.ingest.starts import Channel


def channel_key(text: str) -> str:
    """Return one spelling of a channel: `1` for `ch01` and `001`, and `d1` for `D01`."""
    return re.sub(r"(^|/)(?:ch)?([ad]?)0*(\d+)$", r"\1\2\3", text.strip().casefold())


def keys_of(channel: Channel) -> list[str]:
    """Return the names that a user may give a channel, the most exact first."""
    plain = channel_key(channel.name)
    keys = [channel_key(str(channel)), (channel.device or "").casefold(), plain]
    return [key for key in dict.fromkeys([*keys, re.sub(r"^[ad](?=\d+$)", "", plain)]) if key]


def read_channel_map(pairs: Iterable[str], cameras: Collection[str]) -> dict[str, str]:
    """Read `CHANNEL=CAMERA` pairs. An empty camera leaves the channel out."""
    mapped: dict[str, str] = {}
    for pair in pairs:
        channel, equals, camera = pair.partition("=")
        if not (equals and channel.strip()):
            raise InputError(f"--channel {pair!r} must be CHANNEL=CAMERA, as in 3=gate")
        if camera and camera not in cameras:
            raise InputError(f"--channel {pair!r}: the site has no camera {camera!r}")
        if mapped.setdefault(channel_key(channel), camera) != camera:
            raise InputError(f"--channel gives {channel!r} two cameras")
    return mapped


class CameraChooser:
    """Never gives two channels to one camera, unless each of them is named for it.

    Args:
        mapped: From `read_channel_map`.
        camera: For the files of channels that `mapped` lacks.
        files: All that are in the export, as `camera_of` takes them.
    """

    def __init__(
        self,
        cameras: Collection[str],
        mapped: Mapping[str, str],
        camera: str | None,
        files: Iterable[tuple[Path, Channel | None]],
    ) -> None:
        self._mapped, self._camera = mapped, camera
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for name in cameras:
            self._by_key[channel_key(name)].append(name)
        self._sharing: dict[str, dict[str, str]] = defaultdict(dict)
        for path, channel in files:
            if channel and (choice := self._choose(path, channel)):
                self._sharing[choice[0]][channel_key(str(channel))] = str(channel)

    def camera_of(self, path: Path, channel: Channel | None) -> str | None:
        """Return a file's camera, or None to leave it out.

        `path` begins with the folder that the user named.
        """
        if not (choice := self._choose(path, channel)):
            if channel:
                raise InputError(f"say which camera it is from, with --channel {channel}=CAMERA")
            raise InputError("say which camera it is from, with --camera, --channel or --pattern")
        key, camera = choice
        sharing = sorted(self._sharing[key].values())
        if camera and channel and len(sharing) > 1:
            raise InputError(
                f"the channels {sharing[0]} and {sharing[1]} would be one camera: give each "
                f"its own, as in --channel {sharing[0]}={camera}"
            )
        return camera or None

    def _choose(self, path: Path, channel: Channel | None) -> tuple[str, str] | None:
        """Return the name that decides a file's camera, and that camera.

        After its channel come the text before the time in its name, and then its folders.
        """
        prefix = re.split(r"[-_ .]*(?:(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d|\d{10})", path.stem)[0]
        names = [name for name in (prefix, *reversed(path.parent.parts)) if not name.isdecimal()]
        keys = [*(keys_of(channel) if channel else ()), *map(channel_key, names)]
        for key in keys:
            if key in self._mapped:
                return key, self._mapped[key]
        if self._camera:
            return "", self._camera
        for key in keys:
            alike = self._by_key.get(key, [])
            if (
                exact := alike
                if len(alike) == 1
                else [c for c in alike if c in (*names, str(channel))]
            ):
                return exact[0], exact[0]
        return None
