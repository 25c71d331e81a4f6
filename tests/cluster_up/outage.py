"""An edge node on a live stream is cut off, the head restarts, and so does the node."""

import time
from dataclasses import dataclass

from crosscam.errors import UnavailableError
from tests.cluster_up.installation import CAMERAS, STREAM_CAMERA
from tests.ingest.live_camera import PERIOD_S
from tests.waiting import wait_until

#: A power cut loses the track that is open, which ends this long after its pass.
TRACK_ENDS_S = 3.0
#: The node must be recording this soon after it is switched on.
BOOT_S = 20.0


@dataclass
class Outcome:
    """The passes while the node was cut off, by number, and what a search then found."""

    cut_off_s: float
    rejoined_s: float
    #: The gap that the search names for the node's own restart.
    gap_s: float
    visible: list[int]
    missed: list[int]
    doubled: list[int]
    #: Passes during that restart that were neither found nor in a named gap.
    unreported: list[int]


def run(cluster, camera, seconds):
    """Keep the node cut off for about `seconds`, with half of them after its restart."""
    node = cluster.east
    wait_until(lambda: cluster.healthy().get(STREAM_CAMERA), every_s=0.5)
    node.cut_off()
    cut_at = time.time()
    cluster.close_tunnel()
    cluster.head.power_off()
    cluster.boot(cluster.head)
    time.sleep(max(cut_at + seconds / 2 - time.time(), 0))
    node.power_off()
    off_at = time.time()
    cluster.boot(node)
    time.sleep(max(seconds / 2, BOOT_S + 2 * PERIOD_S))
    node.reconnect()
    back_at = time.time()
    cluster.open_tunnel()
    cluster.wait_for([*CAMERAS, STREAM_CAMERA])
    rejoined_s = time.time() - back_at

    def caught_up():
        try:
            tracks, gaps = camera.search(cluster.client, STREAM_CAMERA)
        except UnavailableError:
            return None
        return (tracks, gaps) if max(tracks, default=0) >= camera.pass_at(back_at) else None

    tracks, gaps = wait_until(caught_up, every_s=1)
    visible = camera.passes(cut_at, off_at - TRACK_ENDS_S) + camera.passes(off_at + BOOT_S, back_at)
    return Outcome(
        cut_off_s=back_at - cut_at,
        rejoined_s=rejoined_s,
        gap_s=sum(end - start for start, end in gaps if end > cut_at),
        visible=visible,
        missed=[number for number in visible if not tracks[number]],
        doubled=[number for number in camera.passes(cut_at, back_at) if len(tracks[number]) > 1],
        unreported=[
            number
            for number in camera.passes(cut_at, back_at)
            if not tracks[number] and not any(_overlap(camera.span(number), gap) for gap in gaps)
        ],
    )


def _overlap(first, second):
    return first[0] < second[1] and second[0] < first[1]
