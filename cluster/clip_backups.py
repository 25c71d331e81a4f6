"""A backup's clips, which it holds only on request."""

import math
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from actors.nodes import Nodes
from crosscam.clips.copying import Copy, copies, put_copies
from crosscam.gallery.store import GalleryStore
from crosscam.recording.spool import Spool

#: A stream's track whose video is more recent than this may still get sightings.
_OPEN_S = 60.0


def back_up_clips(nodes: Nodes, node: str | None, source: Path, copy: Path, began: float) -> None:
    """Copy the clips of the gallery at `source` to beside its copy, which was begun at `began`.

    A later erasure finds video by its sightings. So the copy gets none that shows a visit whose
    sightings it lacks.
    """
    live = nodes.run(node, Spool(source.parent).folder.exists)
    open_s = time.time() - began + _OPEN_S
    before = nodes.run(node, time.time) - open_s if live else math.inf
    with closing(GalleryStore(copy, fingerprint="", dimension=0)) as gallery:

        def sighted(each: Copy) -> bool:
            contents = each.segment.contents
            tracks = {track.name: contents.span for track in contents.tracks}
            return len(gallery.tracks.first_sightings(tracks)) == len(tracks)

        for batch in nodes.stream(node, partial(copies, source.parent, before)):
            put_copies(copy.parent, filter(sighted, batch))


def restore_clips(nodes: Nodes, node: str | None, source: Path, target: Path) -> None:
    """Add the clips that a backup has beside the gallery `source` to those beside `target`."""
    for batch in copies(source.parent, math.inf):
        nodes.run(node, partial(put_copies, target.parent, batch))
