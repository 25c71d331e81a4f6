"""Decide whether to trust an `rtsps` or `https` camera, and tell FFmpeg how to do the same."""

import hashlib
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import certifi

from crosscam.errors import InputError
from crosscam.ingest.config import SourceConfig

_TLS_PORTS = {"rtsps": 322, "https": 443}


@contextmanager
def trusted(source: SourceConfig) -> Iterator[dict[str, str]]:
    """Yield FFmpeg's options, with which it verifies the certificate before it sends a password.

    FFmpeg gives no reason for a refusal and cannot pin, so the camera is first greeted from here.
    """
    url = urlsplit(source.stream_url())
    authorities = ssl.get_default_verify_paths().cafile or certifi.where()
    options = {"tls_verify": "1", "ca_file": authorities}
    if url.scheme not in _TLS_PORTS:
        if source.certificate_sha256:
            raise InputError(f"{source.label}: certificate_sha256 needs an rtsps or https URL")
        yield options
        return
    address = url.hostname or "", url.port or _TLS_PORTS[url.scheme]
    if source.certificate_sha256 is None:
        _verify(source, address, ssl.create_default_context(cafile=authorities))
        yield options
        return
    certificate = _offered(source, address)
    if (digest := hashlib.sha256(certificate).hexdigest()) != source.certificate_sha256:
        raise InputError(
            f"{source.label}: its certificate is not the pinned one: its SHA-256 is {digest}"
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=certificate)
    name = _first_name(_verify(source, address, context))
    with tempfile.NamedTemporaryFile("w", suffix=".pem") as file:
        file.write(ssl.DER_cert_to_PEM_cert(certificate))
        file.flush()
        yield options | {"ca_file": file.name, "verifyhost": name or address[0]}


def _verify(source: SourceConfig, address: tuple[str, int], context: ssl.SSLContext) -> Any:
    """Return the fields of the camera's certificate."""
    try:
        return _greet(source, address, context, binary=False)
    except ssl.SSLCertVerificationError as error:
        problem = f"{source.label}: its certificate is not trusted ({error.verify_message})"
    if source.certificate_sha256 is None:
        digest = hashlib.sha256(_offered(source, address)).hexdigest()
        problem += f": if it is the camera's own, set certificate_sha256: {digest}"
    raise InputError(problem)


def _offered(source: SourceConfig, address: tuple[str, int]) -> bytes:
    """Return the camera's certificate, unverified."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return _greet(source, address, context, binary=True)


def _greet(
    source: SourceConfig, address: tuple[str, int], context: ssl.SSLContext, binary: bool
) -> Any:
    try:
        with (
            socket.create_connection(address, source.timeout_s) as plain,
            context.wrap_socket(plain, server_hostname=address[0]) as connection,
        ):
            return connection.getpeercert(binary)
    except ssl.SSLCertVerificationError:
        raise
    except OSError as error:
        raise InputError(f"{source.label}: {error.strerror or 'no answer in time'}") from None


def _first_name(fields: Any) -> str | None:
    """A camera's own certificate seldom names the address at which it is reached."""
    names = [
        name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")
    ]
    names += [name for part in fields["subject"] for key, name in part if key == "commonName"]
    return next(iter(names), None)
