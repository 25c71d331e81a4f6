"""A followed target on a `LocalSite`, who can be made to appear."""

import itertools

import pyarrow as pa

from crosscam.arrays import unit
from crosscam.client.models import Answers
from tests.local_site import stored_request

_numbers = itertools.count()


class Followed:
    """`client` follows whoever the first camera saw first, unless `start` is false."""

    def __init__(self, local, client=None, start=True, **fields):
        self.local, self.client = local, client or local.admin
        request = stored_request(local.truth, local.cameras[0], reason="Lost", **fields)
        self.source = local.network.get(request.sighting.camera, request.sighting.id)
        self.first = self.client.search(request)
        self.id = self.first.search_id
        if start:
            self.client.follow(self.id)
            local.follower.tick()

    def rows(self, camera, *delays_s, source=None, track=None):
        """Return new sightings of the target, or of `source`, so long after the query's."""
        model, source = self.local.cloud.models.current(), source or self.source
        here, there = (model.appearance_at(name).mean for name in (camera, source.crop.camera))
        row = {
            "embedding": (unit(source.embedding) - there + here).tolist(),
            "image": source.crop.image,
            "track": track,
        }
        time = self.source.crop.time
        return pa.Table.from_pylist(
            [row | {"id": f"new{next(_numbers)}", "time": time + delay_s} for delay_s in delays_s]
        )

    def store(self, camera, *delays_s, **how):
        """Store them at the camera itself, as its recorder would. Return their ids."""
        rows = self.rows(camera, *delays_s, **how)
        assert self.local.camera(camera).add(rows).stored == len(rows)
        return rows["id"].to_pylist()

    def appear(self, camera, *delays_s, **how):
        """Store them, and let the site act on it."""
        ids = self.store(camera, *delays_s, **how)
        self.local.follower.tick()
        return ids

    def stranger(self):
        """Return the stored sighting that is least like the target."""
        network, model = self.local.network, self.local.cloud.models.current()
        camera = self.source.crop.camera
        others = [network.get(camera, crop.id) for crop in network.recent(camera)]
        look = model.appearance_at(camera).looks
        return min(others, key=lambda each: look(each.embedding) @ look(self.source.embedding))

    def alerts(self):
        return self.client.alerts(self.id)

    def alerted(self):
        """Return the sighting of each alert so far."""
        return [alert.result.id for alert in self.alerts()]

    def answer(self, **groups):
        refs = {name: [alert.result.ref for alert in alerts] for name, alerts in groups.items()}
        self.client.answer(self.id, Answers(**refs))
        self.local.follower.tick()

    def info(self):
        return self.client.get_follow(self.id)
