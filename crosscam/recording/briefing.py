"""Write down a node's duties from the site's settings."""

import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from crosscam.config import SiteConfig
from crosscam.files import write_whole
from crosscam.recording.duties import EXPIRY_FILE, STREAM_FILES, Expiry
from crosscam.recording.streams import Stream, dump_streams
from crosscam.site_folder import SiteFolder


def write_duties(
    duties: Path, folder: SiteFolder, config: SiteConfig, cameras: Sequence[str]
) -> None:
    """Give the node these cameras. Each file of streams gets a process, at most one for a core."""
    groups: dict[str, list[Stream]] = defaultdict(list)
    for camera in cameras:
        if stream := Stream.of(camera, folder, config):
            slot = zlib.crc32(camera.encode()) % (os.cpu_count() or 1)
            groups[STREAM_FILES.replace("*", str(slot))].append(stream)
    expiry = Expiry(
        cameras_dir=folder.cameras_dir,
        retention_s=config.retention_s,
        clips_s=config.clips_s,
        present=frozenset(folder.camera_dir(camera).name for camera in cameras),
    )
    for path in duties.glob(STREAM_FILES):
        if path.name not in groups:
            path.unlink(missing_ok=True)
    if Expiry.read(duties) != expiry:
        write_whole(duties / EXPIRY_FILE, expiry.model_dump_json().encode())
    for name, streams in groups.items():
        path, content = duties / name, dump_streams(streams)
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content)
