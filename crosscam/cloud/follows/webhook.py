"""Posting each alert to the webhook until it takes it, signed as Standard Webhooks lays down."""

import base64
import hmac
import json
import logging
import threading
import time
from typing import Any

import httpx

from crosscam.cloud.network import Network
from crosscam.cloud.stores.follows import Letter, Raised
from crosscam.cloud.stores.searches import Copy
from crosscam.cloud.stores.stores import Stores
from crosscam.cloud.wire import moment
from crosscam.following.config import WebhookConfig
from crosscam.monitoring.events import WebhookEvent

_TIMEOUT_S = 10.0
_LONGEST_WAIT_S = 60.0

log = logging.getLogger(__name__)


def letter_for(alert: Raised, owner: str, copy: Copy) -> Letter:
    """Return the message of an alert."""
    result = copy.to_result()
    data = {"id": alert.id, "search_id": alert.search, "owner": owner, "sighting_id": result.id}
    data |= result.model_dump(mode="json", include={"camera", "time", "probability"})
    body = {"type": "follow.alert", "timestamp": moment(alert.raised), "data": data}
    text = json.dumps(body, default=lambda raised: raised.isoformat())
    return Letter(
        alert.id, alert.search, alert.rank, text, result.camera, result.id, alert.time, copy.arrival
    )


class Webhook:
    """One thread uses it."""

    def __init__(self, stores: Stores, network: Network) -> None:
        self._stores, self._network, self._store = stores, network, stores.searches.follows
        self._http: httpx.Client | None = None

    def send_due(self, over: threading.Event) -> None:
        """Try each message that is due, the one that has waited longest first, until `over`."""
        while (settings := self._network.config.follow.webhook) and not over.is_set():
            with self._stores.turn():
                letter = self._store.first_due(time.time(), _LONGEST_WAIT_S)
                if letter is None:
                    return
                body = self._body(settings, letter)
            error = self._post(settings, letter.alert, json.dumps(body).encode())
            with self._stores.turn(), self._store.transaction():
                self._stores.searches.totals.record([WebhookEvent(delivered=error is None)])
                if error is None:
                    self._store.delivered(letter.alert)
                else:
                    wait_s = min(2 ** min(letter.failures, 16), _LONGEST_WAIT_S)
                    self._store.put_off(letter.alert, error, time.time() + wait_s)
            if error and not letter.failures:
                log.warning("the webhook did not take alert %s: %s", letter.alert, error)

    def _body(self, settings: WebhookConfig, letter: Letter) -> dict[str, Any]:
        body = json.loads(letter.body)
        body["data"]["link"] = f"{self._site_url(settings)}/console/#/search/{letter.search}"
        if settings.crops:
            for copy in self._stores.searches.copies(letter.search, rank=letter.rank, images=True):
                body["data"] |= copy.to_result().model_dump(mode="json", include={"image"})
        return body

    def _site_url(self, settings: WebhookConfig) -> str:
        if settings.site_url:
            return str(settings.site_url).rstrip("/")
        try:
            return self._network.folder.url_file.read_text().strip()
        except FileNotFoundError:  # The site is starting.
            return self._network.config.server.url

    def _post(self, settings: WebhookConfig, alert_id: str, body: bytes) -> str | None:
        """Return why the receiver did not take it, in words that hold no part of its address."""
        stamp = str(int(time.time()))
        signature = hmac.digest(settings.key, f"{alert_id}.{stamp}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": alert_id,
            "webhook-timestamp": stamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        if self._http is None:
            # Its notices quote the address, which often holds a token.
            logging.getLogger("httpx").setLevel(logging.WARNING)
            self._http = httpx.Client(timeout=_TIMEOUT_S)
        try:
            with self._http.stream("POST", str(settings.url), content=body, headers=headers) as got:
                return None if got.is_success else f"it answered {got.status_code}"
        except httpx.HTTPError as error:
            return f"{type(error).__name__}: {error}"
