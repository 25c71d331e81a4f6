"""A whole site in this process, with no Ray and no HTTP."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crosscam.cloud.cloud import Cloud
from crosscam.cloud.follows.follower import Follower
from crosscam.cloud.hosts import LocalHosts
from crosscam.cloud.housekeeping import Housekeeper
from crosscam.site_folder import SiteFolder


@contextmanager
def open_site(path: Path | str) -> Iterator[Cloud]:
    """Run the stopped site in a folder that `crosscam init` made.

    It records, follows, expires and erases as a served site does, but fits only when asked. A
    camera that names a `node` is down.
    """
    folder = SiteFolder(Path(path))
    config, over = folder.load(), threading.Event()
    here = tuple(name for name, camera in config.cameras.items() if camera.node is None)
    with folder.held(), closing(LocalHosts(folder, config, {"local": here})) as hosts:
        cloud = Cloud(hosts)
        cloud.stores.begin_run()
        keeper = Housekeeper(cloud)
        keeper.tick()  # A restored gallery may have erasures to catch up on.
        keeping = threading.Thread(target=keeper.run, args=(over,), daemon=True)
        keeping.start()
        following = Follower(cloud, hosts.calls).start(over)
        try:
            yield cloud
        finally:
            over.set()
            for thread in (keeping, *following):
                thread.join()
