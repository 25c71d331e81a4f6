"""Keeping a host's bidder on the site's model, and ready for the next one."""

import hashlib
import threading
from collections.abc import Callable

from crosscam.search.scoring.bidder import Bidder
from crosscam.site_model import SiteModel

#: As `crosscam.cloud.publication.model_unless`, without the folder.
FetchModel = Callable[[str, bool], bytes | None]


class SiteModels:
    """Thread-safe. Each model is fetched once, and the galleries are regrouped for it once."""

    def __init__(self, bidder: Bidder, fetch: FetchModel) -> None:
        self._bidder, self._fetch, self._lock = bidder, fetch, threading.RLock()
        self._digest = ""
        self._prepared: tuple[str, SiteModel | None] | None = None

    def load(self) -> None:
        """Take up the model that is in use."""
        with self._lock:
            content = self._fetch(self._prepared[0] if self._prepared else self._digest, False)
            newest = self._prepared if content is None else _read(content, unless=self._digest)
            if newest:
                self._bidder.set_model(newest[1])
                self._digest, self._prepared = newest[0], None

    def prepare(self) -> None:
        """Get ready for the model that the site is about to use, and answer with both."""
        with self._lock:
            self.load()
            content = self._fetch(self._digest, True)
            if content and (coming := _read(content, unless=self._digest)):
                self._prepared = None
                self._bidder.prepare_model(coming[1])
                self._prepared = coming


def _read(content: bytes, unless: str) -> tuple[str, SiteModel | None] | None:
    if (digest := hashlib.sha256(content).hexdigest()) == unless:
        return None
    return digest, SiteModel.from_bytes(content) if content else None
