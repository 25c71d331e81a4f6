"""A signed zip: files, the manifest of their hashes, and the site's signature on the manifest."""

import hashlib
import io
import re
import struct
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from crosscam.errors import ConflictError, CrosscamError, InputError, TooLargeError

MANIFEST, SIGNATURE = "SHA256SUMS", "SHA256SUMS.sig"
CHUNK_BYTES = 2**16
MOST_UNPACKED_BYTES = 20 * 10**9
#: Of the zip's table of contents, and of the manifest: each is read whole.
MOST_LIST_BYTES = 16 * 10**6
_MOST_PACKING = 100
_LINE = re.compile(r"([0-9a-f]{64})  (.+)")
#: An entry's own header, which ends with the lengths of its name and its extra field.
_HEADER = struct.Struct("<26xHH")
#: Some writers put an entry's sizes after its data, in at most so many bytes, and set this flag.
_TRAILER_BYTES, _HAS_TRAILER = 24, 0x8
_UNREADABLE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError)


class SignedZip:
    """Writes a zip file a piece at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(file, "w")
        self._lines: list[str] = []

    def __enter__(self) -> "SignedZip":
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def add(self, name: str, pieces: Iterable[bytes], size_bytes: int = 0) -> str:
        """Add a file, and return its SHA-256. One of 2 GiB or more must state its size."""
        entry = zipfile.ZipInfo(name, time.gmtime()[:6])
        entry.file_size = size_bytes
        entry.compress_type = zipfile.ZIP_STORED if size_bytes else zipfile.ZIP_DEFLATED
        digest = hashlib.sha256()
        with self._zip.open(entry, "w") as file:
            for piece in pieces:
                digest.update(piece)
                file.write(piece)
        self._lines.append(f"{digest.hexdigest()}  {name}\n")
        return digest.hexdigest()

    def copy(self, name: str, file: IO[bytes]) -> str:
        """Add all of an open file, uncompressed, and return its SHA-256."""
        size_bytes = file.seek(0, io.SEEK_END)
        file.seek(0)
        return self.add(name, iter(partial(file.read, CHUNK_BYTES), b""), size_bytes)

    def sign(self, key: Ed25519PrivateKey) -> None:
        """Add the manifest and its signature. Nothing may follow."""
        manifest = "".join(self._lines).encode()
        self.add(MANIFEST, [manifest])
        self.add(SIGNATURE, [key.sign(manifest)])


def verify_export(path: Path, key: Ed25519PublicKey) -> list[str]:
    """Return the names of the signed files, if a zip holds just what the key's site exported.

    Raises:
        ConflictError: It does not, or it has no signature.
        InputError: It cannot be read.
        TooLargeError: It is past a limit of size.
    """
    try:
        with _BoundedFile(path) as file, zipfile.ZipFile(file) as archive:
            _check_entries(archive.infolist(), path.stat().st_size)
            signed = _signed_hashes(archive, key)
            names = set(archive.namelist()) - {MANIFEST, SIGNATURE}
            _refuse_any(names - signed.keys(), "was added to the zip")
            _refuse_any(signed.keys() - names, "is missing from the zip")
            _refuse_hidden_bytes(archive, file)
            _refuse_any(
                [name for name, digest in signed.items() if _hash(archive, name) != digest],
                "was changed",
            )
    except CrosscamError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except _UNREADABLE as error:
        raise InputError(f"{path} is damaged, or is no zip file: {str(error)!a}") from None
    return list(signed)


class _BoundedFile(io.FileIO):
    """`zipfile` reads a table of contents in one call, however long the file says that it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MOST_LIST_BYTES:
            raise TooLargeError(f"the zip's table of contents is over {MOST_LIST_BYTES:,} bytes")
        return super().read(size)


def _check_entries(entries: list[zipfile.ZipInfo], zip_bytes: int) -> None:
    most = min(MOST_UNPACKED_BYTES, _MOST_PACKING * zip_bytes + MOST_LIST_BYTES)
    if sum(entry.file_size for entry in entries) > most:
        raise TooLargeError(f"the zip would unpack to over {most:,} bytes, which no export does")
    counts = Counter(entry.filename for entry in entries)
    _refuse_any([name for name, count in counts.items() if count > 1], "is in the zip twice")
    plain = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # The others unpack without bound.
    odd = [
        entry.orig_filename
        for entry in entries
        if entry.compress_type not in plain or entry.filename != entry.orig_filename
    ]
    _refuse_any(odd, "is packed as no export's file is")


def _signed_hashes(archive: zipfile.ZipFile, key: Ed25519PublicKey) -> dict[str, str]:
    names = archive.namelist()
    if MANIFEST not in names:
        raise ConflictError(f"the zip has no {MANIFEST}: it was removed, or this is no case")
    if SIGNATURE not in names:
        raise ConflictError(
            "the zip has no signature, so it cannot be verified: either crosscam 0.1.0 made it, or"
            " the signature was removed; export the case again, or compare the zip's SHA-256 with"
            " the audit log's `export case` entry"
        )
    manifest, signature = (_read_list(archive, name) for name in (MANIFEST, SIGNATURE))
    try:
        key.verify(signature, manifest)
    except InvalidSignature:
        raise ConflictError(
            f"the signature does not fit: {MANIFEST} or {SIGNATURE} was changed, or the key is"
            " another site's"
        ) from None
    return {name: digest for digest, name in _LINE.findall(manifest.decode())}


def _read_list(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MOST_LIST_BYTES:
        raise TooLargeError(f"the zip's {name} is over {MOST_LIST_BYTES:,} bytes")
    with archive.open(name) as file:
        return b"".join(iter(partial(file.read, CHUNK_BYTES), b""))


def _refuse_hidden_bytes(archive: zipfile.ZipFile, file: IO[bytes]) -> None:
    """A tool that unpacks from the start would find an entry that the table leaves out."""
    entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
    end = slack = 0
    for entry in (*entries, None):
        start = entry.header_offset if entry else archive.start_dir
        if not 0 <= start - end <= slack:
            raise ConflictError("the zip holds data that its table of contents does not list")
        if entry:
            file.seek(start)
            end = start + _HEADER.size + sum(_HEADER.unpack(file.read(_HEADER.size)))
            end += entry.compress_size
            slack = _TRAILER_BYTES if entry.flag_bits & _HAS_TRAILER else 0


def _hash(archive: zipfile.ZipFile, name: str) -> str | None:
    try:
        with archive.open(name) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    except _UNREADABLE:
        return None


def _refuse_any(names: Iterable[str], fault: str) -> None:
    if found := sorted(names):
        others = f" (and {len(found) - 1:,} more)" if found[1:] else ""
        raise ConflictError(f"{found[0][:200]!a} {fault}{others}")
