"""A new site that is sent a gallery's images over HTTP, and is left to fit itself."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from cluster.commands._models import describe_fitting
from cluster.commands._output import note, progress
from cluster.launch import launched
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.client.client import Client
from crosscam.errors import CrosscamError
from crosscam.gallery.durable import DurableGallery
from crosscam.records.schema import rows_by_camera
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder

CLIENTS = 4
_BATCH_ROWS = 200
#: Longer than a site takes to notice that a fit is due.
_IDLE_S = 15.0


@dataclass(frozen=True)
class FittedSite:
    folder: SiteFolder
    client: Client

    def embedded(self, labelled: pa.Table) -> pa.Table:
        """Return the rows that it was sent with its embeddings, in place of their images."""
        config, parts = self.folder.load(), []
        backbone = load_backbone(config.backbone)
        for name in config.cameras:
            file = self.folder.gallery_file(name)
            with closing(
                DurableGallery(name, file, backbone.fingerprint, backbone.dimension)
            ) as own:
                parts.append(own.sample(len(own.index)))
        stored = pa.concat_tables(filter(len, parts))
        rows = pc.index_in(labelled["id"], stored["id"].combine_chunks())
        return labelled.drop_columns("image").append_column(
            "embedding", stored["embedding"].take(rows)
        )


@contextmanager
def fitted_site(gallery: pa.Table, backbone: BackboneConfig) -> Iterator[FittedSite]:
    """Run a site with the default settings for fitting. It is told no identities."""
    cameras = rows_by_camera(gallery)
    settings = {
        "retention": "forever",
        "backbone": backbone.model_dump(mode="json", exclude_none=True),
        "limits": {"requests_per_s": 100_000},
        "cameras": {name: {} for name in cameras},
    }
    with TemporaryDirectory() as directory:
        folder = SiteFolder(Path(directory))
        settle_s = create_site(folder, settings).fitting.settle_s
        with launched(folder) as site, site.client() as client:
            began = time.time()
            _send(client, gallery)
            sent = time.time()
            _wait_for_fits(client, sent + settle_s)
            about = client.site()
            if not (about.model and about.model.since):
                raise CrosscamError(f"the site has no model. {' '.join(describe_fitting(about))}")
            fits = sum(entry.action == "fit model" for entry in client.audit_entries())
            print(
                f"\n{len(gallery):,} images were stored in {sent - began:.0f} s. The site's own"
                f" model, its number {fits}, went live {about.model.since.timestamp() - sent:.0f} s"
                " after the last.",
                *describe_fitting(about),
                *(
                    f"Clock of {each.camera}: {each.offset_s:+,.0f} s"
                    for each in about.model.clocks
                ),
                sep="\n",
            )
            yield FittedSite(folder, client)


def _send(client: Client, gallery: pa.Table) -> None:
    batches = [
        (camera, rows[start : start + _BATCH_ROWS])
        for camera, rows in rows_by_camera(gallery).items()
        for start in range(0, len(rows), _BATCH_ROWS)
    ]
    unlabelled = gallery.select(["id", "time", "image"])
    with ThreadPoolExecutor(CLIENTS) as pool, progress("Storing", len(gallery)) as advance:
        for reply in pool.map(lambda b: client.add_sightings(b[0], unlabelled.take(b[1])), batches):
            if reply.refused:
                raise CrosscamError(f"the site refused {reply.refused[0]}")
            advance(reply.stored)


def _wait_for_fits(client: Client, settled: float) -> None:
    """Return once the site has had the time to start another fit, and has not."""
    note("Waiting for the site to fit itself")
    busy_until = settled
    while time.time() < busy_until + _IDLE_S:
        if client.site().fitting.running:
            busy_until = max(busy_until, time.time())
        time.sleep(1)
