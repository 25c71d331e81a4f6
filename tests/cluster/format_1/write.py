"""Writes `stores.tar.xz`. Run it as a script from the root of a checkout of release 0.1.0.

`site` has sightings 0 to 29 at `gate`, whose clock is 100 s ahead, and three erasures of which the
camera was away for the last. `backup` was made before the first.
"""

import sys
import tarfile
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cluster.cli import main
from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from crosscam.site_folder import SiteFolder
from tests.camera.rows import DIMENSION, START, rows
from tests.local_site import LocalSite


def crosscam(*arguments):
    with suppress(SystemExit):
        main([str(argument) for argument in arguments])


def erase(site, first, last):
    start, end = (datetime.fromtimestamp(START - 100 + n, UTC) for n in (first, last))
    site.admin.erase(EraseRequest(camera="gate", start=start, end=end))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "w:xz") as archive:
        folder, backup = SiteFolder(Path(work, "site")), Path(work, "backup")
        crosscam("init", folder.path, "--backbone", f"precomputed:{DIMENSION}")
        crosscam("camera", "add", folder.path, "gate", "--clock-offset", 100)
        with LocalSite(folder, truth=None) as site:
            site.admin.add_sightings("gate", rows(range(30), images=False))
            reply = site.admin.search(SearchRequest(sighting=SightingRef(camera="gate", id="s0")))
            site.admin.next_round(reply, confirm=reply.results)
            site.admin.save_case(reply.search_id, "Kept")
            crosscam("backup", folder.path, backup)
            erase(site, 10, 12)
            site.admin.erase(EraseRequest(sightings=[SightingRef(camera="gate", id="s5")]))
            site.offline.add("gate")
            erase(site, 20, 21)
        for path in (folder.path, backup):
            (path / "token").unlink()
            archive.add(path, path.name)
