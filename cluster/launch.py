"""Running a site in a process of its own, as tests and benchmarks do."""

import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from crosscam.client.client import Client
from crosscam.errors import UnavailableError
from crosscam.site_folder import SiteFolder


@dataclass(frozen=True)
class LaunchedSite:
    """A site that is up. `log` holds what `crosscam serve` has printed."""

    folder: SiteFolder
    url: str
    token: str
    process: subprocess.Popen
    log: Path

    def client(self) -> Client:
        """Return a new client, signed in as the administrator."""
        return Client(self.url, self.token, certificate=self.folder.certificate())


@contextmanager
def launched(
    folder: SiteFolder,
    *,
    port: int = 0,
    env: Mapping[str, str] | None = None,
    prefix: Sequence[str] = (),
    timeout_s: float = 900,
) -> Iterator[LaunchedSite]:
    """Run `crosscam serve` under the command `prefix`, and end it with Ctrl-C. Port 0 is any."""
    folder.run_dir.mkdir(exist_ok=True, mode=0o700)
    folder.url_file.unlink(missing_ok=True)
    log = folder.run_dir / "serve.log"
    serve = ["-m", "cluster", "serve", str(folder.path), "--port", str(port)]
    command = [*prefix, sys.executable, *serve]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=env)
    try:
        deadline = time.monotonic() + timeout_s
        while not folder.url_file.exists():
            if process.poll() is not None or time.monotonic() > deadline:
                raise UnavailableError(f"the site did not start: {log.read_text()[-4000:]}")
            time.sleep(0.1)
        url, token = (path.read_text().strip() for path in (folder.url_file, folder.token_file))
        yield LaunchedSite(folder, url, token, process, log)
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            process.kill()
            raise
