"""Serve a site's folder on an inherited socket, in a process that dies past its caps."""

import re
import resource
import sys
import time
from pathlib import Path

import uvicorn

from crosscam.site_folder import SiteFolder
from tests.local_site import LocalSite

MORE_MEMORY_MIB = 600
MORE_CPU_S = 30

if __name__ == "__main__":
    site = LocalSite(SiteFolder(Path(sys.argv[1])), truth=None)
    used_kib = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_DATA, ((used_kib + MORE_MEMORY_MIB * 1024) * 1024,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + MORE_CPU_S,) * 2)
    uvicorn.run(site.http.app, fd=int(sys.argv[2]), log_level="warning", timeout_keep_alive=600)
