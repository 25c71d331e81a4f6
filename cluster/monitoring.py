"""Prometheus and Grafana, set up from `dashboards/` for one site."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml

from crosscam.access.credentials import write_secret
from crosscam.access.roles import Role, User
from crosscam.client.client import Client
from crosscam.errors import CredentialError, InputError, UnavailableError
from dashboards import FOLDER

GRAFANA_HOME = Path("/usr/share/grafana")
START_S = 120.0


@dataclass(frozen=True)
class Server:
    """A program that answers on loopback."""

    name: str
    url: str
    process: subprocess.Popen[bytes]
    log_file: Path

    def check(self) -> None:
        """Raise, with the program's last words, if it has ended."""
        if self.process.poll() is not None:
            last = self.log_file.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnavailableError(f"{self.name} stopped: {last}")


def prepare(folder: Path, client: Client, interval_s: int = 10) -> None:
    """Write Prometheus's files, with a token that can read the site's metrics and nothing else."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _can_scrape(client, folder / "token"):
            user = User(name=f"prometheus-{secrets.token_hex(3)}", role=Role.METRICS)
            write_secret(folder / "token", client.add_user(user).token)
        _write_config(folder, client, interval_s)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def _can_scrape(client: Client, token_file: Path) -> bool:
    try:
        token = token_file.read_text().strip()
        with Client(client.url, token, certificate=client.certificate) as scraper:
            return scraper.me().role is Role.METRICS
    except (FileNotFoundError, CredentialError):
        return False


def _write_config(folder: Path, client: Client, interval_s: int) -> None:
    config = yaml.safe_load((FOLDER / "prometheus" / "prometheus.yml").read_text())
    url = httpx.URL(client.url)
    config["global"]["scrape_interval"] = f"{interval_s}s"
    config["scrape_configs"][0].update(
        scheme=url.scheme,
        metrics_path=url.path.rstrip("/") + "/metrics",
        static_configs=[{"targets": [url.netloc.decode()]}],
    )
    if client.certificate:
        # The site is on this machine, under an address that its certificate need not name.
        config["scrape_configs"][0]["tls_config"] = {"insecure_skip_verify": True}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    shutil.copyfile(FOLDER / "prometheus" / "alerts.yml", folder / "alerts.yml")


@contextmanager
def prometheus(folder: Path, port: int) -> Iterator[Server]:
    """Run Prometheus on the config in `folder`, where it also keeps its data."""
    if shutil.which("prometheus") is None:
        raise InputError("Prometheus is not installed: on Debian, 'apt install prometheus'")
    command = [
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'prometheus'}",
        "--storage.tsdb.retention.size=2GB",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with _running("Prometheus", command, {}, folder, port, "/-/ready") as server:
        yield server


def has_grafana() -> bool:
    """Tell whether Grafana 10 or later is installed."""
    return shutil.which("grafana") is not None


@contextmanager
def grafana(folder: Path, port: int, prometheus_url: str) -> Iterator[Server]:
    """Run Grafana with the dashboards provisioned, and its own data in `folder`."""
    files = FOLDER / "grafana"
    home = os.environ.get("GF_PATHS_HOME", GRAFANA_HOME)
    command = ["grafana", "server", f"--homepath={home}", f"--config={files / 'grafana.ini'}"]
    settings = {
        "GF_SERVER_HTTP_PORT": port,
        "GF_PATHS_DATA": folder / "grafana",
        "GF_PATHS_LOGS": folder / "grafana" / "logs",
        "GF_PATHS_PLUGINS": folder / "grafana" / "plugins",
        "GF_PATHS_PROVISIONING": files / "provisioning",
        "CROSSCAM_DASHBOARDS": files / "dashboards",
        "CROSSCAM_PROMETHEUS_URL": prometheus_url,
    }
    environment = {name: str(value) for name, value in settings.items()}
    with _running("Grafana", command, environment, folder, port, "/api/health") as server:
        yield server


@contextmanager
def _running(
    name: str, command: list[str], environment: dict[str, str], folder: Path, port: int, probe: str
) -> Iterator[Server]:
    url, log_file = f"http://127.0.0.1:{port}", folder / f"{name.lower()}.log"
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"{name} cannot have port {port}: {error.strerror}") from error
    with ExitStack() as stack:
        log = stack.enter_context(log_file.open("wb"))
        process = stack.enter_context(
            subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
        )
        stack.callback(process.terminate)
        server = Server(name, url, process, log_file)
        deadline = time.monotonic() + START_S
        while not _answers(url + probe):
            server.check()
            if time.monotonic() > deadline:
                raise UnavailableError(f"{name} did not start: see {log_file}")
            time.sleep(0.2)
        yield server


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
