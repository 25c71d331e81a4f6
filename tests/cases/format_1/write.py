"""Writes `saved.tar.xz`. Run it as a script from the root of a checkout of release 0.1.0.

`site` has the cases "Stored" and "Photo", each with two confirmed crops, at `gate`, whose clock is
100 s ahead. `case.zip` is the export of the second.
"""

import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

from cluster.cli import main
from crosscam.client.models import Answers, SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.site_folder import SiteFolder
from tests.camera.rows import picture, rows
from tests.local_site import LocalSite

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, tarfile.open(sys.argv[1], "w:xz") as archive:
        folder, export = SiteFolder(Path(work, "site")), Path(work, "case.zip")
        for command in (
            f"init {folder.path} --backbone colour --retention forever",
            f"camera add {folder.path} gate --clock-offset 100",
        ):
            with suppress(SystemExit):
                main(command.split())
        with LocalSite(folder, truth=None) as site:
            site.admin.add_sightings("gate", rows(range(0, 29 * 60, 29 * 10), vectors=False))
            for title, query in (
                ("Stored", {"sighting": SightingRef(camera="gate", id="s0")}),
                ("Photo", {"image": picture(1)}),
            ):
                reply = site.admin.search(SearchRequest(budget=2, **query))
                site.admin.answer(reply.search_id, Answers(confirm=[r.ref for r in reply.results]))
                case = site.admin.save_case(reply.search_id, title)
                site.admin.close_search(reply.search_id)
            export.write_bytes(site.admin.export_case(case.case_id))
        folder.token_file.unlink()
        for path in (folder.path, export):
            archive.add(path, path.name)
