"""Decode only a part of an H.264 video while its scene is still, and all of it if that was wrong.

Once two key frames in a row are alike, only key frames and about four other packets a second are
decoded. Such a probe lacks the frames that it refers to, so its picture is not exact: but it stays
as it was in a still scene, and is disturbed wherever something moves. The packets are held, and at
any change they are all decoded from the last key frame.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from crosscam.ingest.motion import Change, Thumbnail

#: A video whose key frames are further apart is decoded whole.
LONGEST_DOZE_S = 4.1
_MOST_HELD = 600
_PROBE_EVERY_S = 0.35
#: H.264 counts frames in rounds of 16 or a multiple, and a decoder must see each round begin.
_LONGEST_STEP = 16


class Dozer:
    """Stands between one video's packets and its decoder.

    Args:
        decode: Returns the pictures that a packet completes. None asks for the last ones.
        forget: Empties the decoder.
        look: Returns a picture's thumbnail.
    """

    def __init__(
        self,
        decode: Callable[[Any], list[Any]],
        forget: Callable[[], None],
        look: Callable[[Any], Thumbnail],
    ) -> None:
        self._decode, self._forget, self._look = decode, forget, look
        self._dozing, self._reliable = False, True
        self._held: list[Any] = []
        self._again: deque[Any] = deque()
        #: The last key frame that was shown: its stamp and its thumbnail.
        self._key: tuple[int, Thumbnail] | None = None
        self._step, self._since_key, self._latest_stamp = 1, 0, 0
        #: How many packets there were between the last two key frames that were both decoded.
        self._run = 0
        self._probe_due = False
        self._awaited: set[int] = set()

    def pictures(self, packets: Iterable[Any]) -> Iterator[Any]:
        """Yield exact pictures only. After a change, the last key frame comes a second time."""
        for packet in packets:
            self._again.append(packet)
            yield from self._work()
        self._reliable = False
        if self._dozing:
            self._wake()
            yield from self._work()
        yield from self._decode(None)

    def _work(self) -> Iterator[Any]:
        while self._again:
            packet = self._again.popleft()
            self._hold(packet)
            if self._dozing and not self._may_doze_on(packet):
                self._wake()
            elif self._is_probe(packet) or not self._dozing:
                yield from self._judge(self._decode(packet))

    def _hold(self, packet: Any) -> None:
        if not self._dozing:
            if packet.is_keyframe and packet.pts is not None:
                if self._held:
                    self._run = len(self._held)
                    rate = self._run / max(self._age_s(packet.pts), 1e-3)
                    step = 2 ** int(math.log2(max(rate * _PROBE_EVERY_S, 1)))
                    self._step = min(step, _LONGEST_STEP)
                self._held = []
            elif packet.pts is None or not 0 < len(self._held) < _MOST_HELD:
                self._held = []
                return
        self._held.append(packet)

    def _may_doze_on(self, packet: Any) -> bool:
        if packet.pts is None or len(self._held) > _MOST_HELD:
            return False
        return 0 <= self._age_s(packet.pts) <= LONGEST_DOZE_S + 1

    def _is_probe(self, packet: Any) -> bool:
        """Count a packet. B-frames, which are shown before an earlier packet, make no probes."""
        self._since_key = 0 if packet.is_keyframe else self._since_key + 1
        key_is_near = 0 < self._run - self._since_key <= self._step / 2 < self._since_key
        self._probe_due |= self._since_key % self._step == 0 and not key_is_near
        leads = packet.is_keyframe or (packet.pts or 0) > self._latest_stamp
        if leads:
            self._latest_stamp = packet.pts or 0
        if not (leads and self._probe_due):
            return False
        self._probe_due = False
        if self._dozing:
            self._awaited.add(packet.pts)
        return True

    def _judge(self, pictures: list[Any]) -> Iterator[Any]:
        for picture in pictures:
            self._awaited.discard(picture.pts)
            if self._dozing and self._disturbed(picture):
                self._wake()
                return
            if self._is_held_key(picture):
                self._take_key(picture)
                yield picture
            elif not self._dozing:
                yield picture

    def _disturbed(self, picture: Any) -> bool:
        if picture.pts is None or any(stamp < picture.pts for stamp in self._awaited):
            self._reliable = False  # The decoder has swallowed a probe, and would do so again.
            return True
        return self._changed(self._look(picture))

    def _changed(self, thumbnail: Thumbnail) -> bool:
        return self._key is None or bool(Change.between(self._key[1], thumbnail, (1, 1)))

    def _is_held_key(self, picture: Any) -> bool:
        return picture.key_frame and picture.pts in (p.pts for p in self._held if p.is_keyframe)

    def _take_key(self, picture: Any) -> None:
        self._held = self._held[[packet.pts for packet in self._held].index(picture.pts) :]
        if self._step > 1 and self._reliable:
            thumbnail = self._look(picture)
            if self._key and 0 < -self._age_s(self._key[0]) <= LONGEST_DOZE_S:
                self._dozing |= not self._changed(thumbnail)
            self._key = picture.pts, thumbnail

    def _age_s(self, stamp: int) -> float:
        """Return how long after the first held packet a stamp is."""
        return float((stamp - self._held[0].pts) * self._held[0].time_base)

    def _wake(self) -> None:
        self._forget()
        self._again.extendleft(reversed(self._held))
        self._dozing, self._held, self._awaited = False, [], set()
