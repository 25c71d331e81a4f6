"""The demo's search, marked against what the simulator knows."""

from collections.abc import Callable

import pyarrow.compute as pc

from cluster.demo_site import Truth
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest

ROUNDS = 5
#: A search has found its target once it has uploaded this share of its other cameras' sightings.
ENOUGH = 0.5


def run(client: Client, truth: Truth, strategy: str, say: Callable[[str], None]) -> bool:
    """Search from the first held-out photo, answering truthfully. Return whether it succeeded."""
    (photo,) = truth.photos.slice(0, 1).to_pylist()
    theirs = truth.gallery.filter(pc.field("identity") == photo["identity"])
    target = set(theirs["id"].to_pylist())
    wanted = set(theirs.filter(pc.field("camera") != photo["camera"])["id"].to_pylist())
    say(
        f"Strategy {strategy}: a photo from {photo['camera']} at {photo['time']:%H:%M:%S} UTC. "
        f"Other cameras hold {len(wanted)} sightings of that walker."
    )
    request = SearchRequest(
        image=photo["image"],
        camera=photo["camera"],
        time=photo["time"],
        strategy=strategy,
        reason="The demo's search",
    )
    reply, found = client.search(request), set[str]()
    while True:
        hits = [result for result in reply.results if result.id in wanted]
        found.update(result.id for result in hits)
        places = ", ".join(dict.fromkeys(result.camera for result in hits))
        say(
            f"  Round {reply.round}: {len(reply.results)} crops, {len(hits)} of them the target "
            f"on another camera{f' ({places})' if hits else ''}"
        )
        if found == wanted or reply.round == ROUNDS or reply.exhausted:
            break
        reply = client.next_round(
            reply,
            confirm=[result for result in reply.results if result.id in target],
            reject=[result for result in reply.results if result.id not in target],
        )
    client.close_search(reply.search_id)
    say(
        f"  Found {len(found)} of {len(wanted)}, by uploading {reply.cost.crops} of the site's "
        f"{len(truth.gallery):,} crops ({reply.cost.bytes_up / 1000:,.0f} kB)."
    )
    return len(found) >= ENOUGH * len(wanted)
