"""Cameras behind TLS, over HTTP and RTSP."""

import hashlib
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from benchmarks.ingest_footage import Publisher, RtspServer
from crosscam.errors import InputError
from crosscam.ingest import certificates
from crosscam.ingest.config import SourceConfig
from crosscam.ingest.snapshots import read_frame
from tests.ingest.live_camera import mjpeg_camera, require_mediamtx
from tests.ingest.scenes import RED, film, picture
from tests.waiting import wait_until


def issue(folder, name, *options):
    pem, key = folder / f"{name}.pem", folder / f"{name}.key"
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command = ["openssl", "req", "-x509", *curve, "-subj", f"/CN={name}", *options]
    subprocess.run([*command, "-out", pem, "-keyout", key], check=True, capture_output=True)
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem.read_text())).hexdigest()
    return SimpleNamespace(files=(pem, key), digest=digest)


def issued_by(authority, folder, address):
    signer = ["-CA", authority.files[0], "-CAkey", authority.files[1]]
    extensions = [f"subjectAltName={address}", "basicConstraints=CA:FALSE"]
    return issue(folder, "camera", *signer, *(f"-addext={each}" for each in extensions))


def read(url, pinned=None):
    return read_frame(SourceConfig(url=url, certificate_sha256=pinned), ()).shape


def test_the_systems_authorities_are_trusted_for_the_name_that_they_signed(tmp_path, monkeypatch):
    authority = issue(tmp_path, "authority")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.files[0]))
    for address in ("IP:127.0.0.1", "DNS:other.invalid"):
        own = issued_by(authority, tmp_path, address)
        with mjpeg_camera(lambda _: picture(0, []), own.files) as place:
            if address.startswith("IP"):
                assert read(f"https://{place}/") == (128, 192, 3)
                continue
            with pytest.raises(InputError, match="not trusted"):
                read(f"https://{place}/")
            assert read(f"https://{place}/", own.digest) == (128, 192, 3)


def test_a_cameras_own_certificate_is_trusted_once_it_is_pinned(tmp_path, monkeypatch):
    require_mediamtx()
    own, other = issue(tmp_path, "IPC"), issue(tmp_path, "other")
    server = RtspServer(tmp_path, "secret", tls=own.files)
    camera = Publisher(film(tmp_path / "a.mp4", [(0, RED)], 1), server.url("door"), loop=True)
    url = server.url("door", tls=True)

    def pinned():
        try:
            return read(url, own.digest.upper())
        except InputError:
            return None

    server.start()
    camera.start()
    try:
        wait_until(lambda: pinned() == (128, 192, 3))
        with pytest.raises(InputError, match=f"not trusted.*certificate_sha256: {own.digest}"):
            read(url)
        with pytest.raises(InputError, match="not the pinned one"):
            read(url, other.digest)
        # The connection that carries the password checks for itself.
        theirs = ssl.PEM_cert_to_DER_cert(other.files[0].read_text())
        monkeypatch.setattr(certificates, "_offered", lambda *_: theirs)
        monkeypatch.setattr(
            certificates, "_verify", lambda *_: {"subject": [[("commonName", "IPC")]]}
        )
        with pytest.raises(InputError):
            read(url, other.digest)
    finally:
        camera.stopping.set()
        server.kill()
