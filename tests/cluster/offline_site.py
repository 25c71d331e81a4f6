"""Serves a site over TLS under strace, uses it, and prints what is left running after Ctrl-C."""

import json
import sys
from contextlib import closing
from pathlib import Path

import psutil

from cluster.launch import launched
from crosscam.client.models import SearchRequest
from crosscam.gallery.store import open_database
from crosscam.site_folder import SiteFolder
from tests.camera.rows import rows
from tests.waiting import wait_until

if __name__ == "__main__":
    folder, trace = SiteFolder(Path(sys.argv[1])), sys.argv[2]
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-DD", "-f", "-qq", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace]
    with launched(folder, prefix=strace) as site, site.client() as client:
        table = rows(range(4), vectors=False)
        client.add_sightings("gate", table)
        reply = client.search(SearchRequest(image=table["image"][2].as_py()))
        with closing(open_database(folder.gallery_file("old"))) as old, old.transaction() as db:
            wait_until(lambda: not db.execute("SELECT * FROM sightings").fetchall())
        wait_until(lambda: len(list(folder.camera_dir("old").glob("*.sqlite*"))) == 1)
        started = psutil.Process(site.process.pid).children(recursive=True)
    left = [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    report = {"url": site.url, "best": reply.results[0].id, "status": site.process.returncode}
    print(json.dumps(report | {"started": len(started), "left": [each.name() for each in left]}))
