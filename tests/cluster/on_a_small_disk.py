"""Runs a site on a file system of its own, which another program fills. Prints what still works."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from crosscam import site_file
from crosscam.errors import StorageFullError
from crosscam.site_folder import SiteFolder
from tests.camera.rows import DIMENSION, rows
from tests.cluster.small_site import conditions, erase_id, search, started

if __name__ == "__main__":
    disk = Path(sys.argv[1])
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", disk], check=True)
    folder, other = SiteFolder(disk / "site"), disk / "other"
    settings = {
        "retention": "1 day",
        "backbone": f"precomputed:{DIMENSION}",
        "cameras": {"gate": {}},
    }
    limits = {"min_free_disk_mb": 1, "reserve_mb": 20, "requests_per_s": 100_000}
    site_file.create_site(folder, settings | {"limits": limits})
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(30)))
        site.housekeeper.refill_reserve()
        report = {"before": sorted(conditions(site)), "searches": 0}
        subprocess.run(["dd", "if=/dev/zero", f"of={other}", "bs=64k"], capture_output=True)
        with suppress(StorageFullError):
            while report["searches"] < 1000:
                search(site)
                report["searches"] += 1
        report["erased"] = erase_id(site, 7).erased
        report["full"] = sorted(conditions(site))
        site.restart_cloud()
        report["actions"] = [entry.action for entry in site.admin.audit_entries()]
        report["open"] = len(site.admin.searches())
        other.unlink()
        report["results"] = len(search(site).results)
    print(json.dumps(report))
