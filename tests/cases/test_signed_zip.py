import hashlib
import io
import shutil
import struct
import subprocess
import warnings
import zipfile

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crosscam.cases import archive
from crosscam.cases.archive import MANIFEST, SIGNATURE, SignedZip, verify_export
from crosscam.cases.signing import SigningKey, public_pem, read_public_key
from crosscam.errors import ConflictError, CrosscamError, DamagedError, InputError, TooLargeError

KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
FILES = {"case.json": b'{"title": "gate"}', "clips/0001-1.mp4": b"\0video" * 5, "empty": b""}


def signed(key=KEY):
    file = io.BytesIO()
    with SignedZip(file) as writer:
        for name, content in FILES.items():
            writer.copy(name, io.BytesIO(content)) if "mp4" in name else writer.add(name, [content])
        writer.sign(key)
    return file.getvalue()


def entries_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        return [(name, file.read(name)) for name in file.namelist()]


def packed(entries, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as writer, warnings.catch_warnings(action="ignore"):
        for name, content in entries:
            writer.writestr(name, content)
    return file.getvalue()


@pytest.fixture
def verify(tmp_path):
    def check(content):
        (tmp_path / "case.zip").write_bytes(content)
        return verify_export(tmp_path / "case.zip", KEY.public_key())

    return check


def test_it_fails_when_any_byte_of_any_file_is_changed(verify):
    entries = entries_of(signed())
    assert verify(signed()) == verify(packed(entries)) == list(FILES)
    for name, content in entries:
        flipped = [
            content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
            for at in range(len(content))
        ]
        for changed in filter(content.__ne__, (*flipped, content + b"\n", content[:-1])):
            with pytest.raises(ConflictError, match=name):
                verify(packed((dict(entries) | {name: changed}).items()))


def test_damage_to_any_byte_of_the_zip_is_one_error_or_leaves_the_files_as_they_were(verify):
    whole = signed()
    for at in range(len(whole)):
        damaged = whole[:at] + bytes([whole[at] ^ (1 << at % 8)]) + whole[at + 1 :]
        try:
            verify(damaged)
        except CrosscamError as error:
            assert str(error).isprintable()
        else:
            assert entries_of(damaged) == entries_of(whole)


def test_added_missing_doubled_and_unlisted_entries_fail(verify):
    entries = entries_of(signed())
    first = packed([("extra.html", b"x")])
    for content, message in [
        (packed([*entries, ("extra\x1b.html", b"")]), r"'extra\\x1b.html' was added"),
        (packed([*entries, ("clips/", b"")]), "was added"),
        (packed(entries[1:]), "'case.json' is missing"),
        (packed([entries[0], *entries]), "twice"),
        (packed([(MANIFEST, b""), *entries]), "twice"),
        (packed(entries[:-1]), "no signature"),
        (packed([*entries[:-2], entries[-1]]), "no SHA256SUMS"),
        (packed(entries, zipfile.ZIP_BZIP2), "packed as no export"),
        (first[: first.index(b"PK\1\2")] + signed(), "does not list"),
    ]:
        with pytest.raises(ConflictError, match=message):
            verify(content)


def test_neither_new_hashes_nor_a_key_in_the_zip_are_believed(verify):
    files = dict(entries_of(signed()))
    old, new = (hashlib.sha256(text).hexdigest().encode() for text in (FILES["case.json"], b"{}"))
    rehashed = files | {"case.json": b"{}", MANIFEST: files[MANIFEST].replace(old, new)}
    other = Ed25519PrivateKey.generate()
    with_key = [*entries_of(signed(other)), ("site.pub", public_pem(other.public_key()))]
    for content in (packed(rehashed.items()), signed(other), packed(with_key)):
        with pytest.raises(ConflictError, match="signature does not fit"):
            verify(content)


def test_what_is_too_large_or_no_zip_is_refused_unread(verify, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_LIST_BYTES", 2**16)
    files = dict(entries_of(signed()))
    table = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, 2**17, 0, 0)
    for content in (
        packed((files | {"case.json": bytes(2**21)}).items()),
        packed((files | {MANIFEST: bytes(2**17)}).items()),
        bytes(2**17) + table,
    ):
        with pytest.raises(TooLargeError):
            verify(content)
    for content in (b"", b"report", signed()[:-30]):
        with pytest.raises(InputError, match="no zip file"):
            verify(content)
    with pytest.raises(InputError, match="cannot read"):
        verify_export(tmp_path, KEY.public_key())


@pytest.mark.skipif(not shutil.which("openssl"), reason="install OpenSSL")
def test_openssl_and_sha256sum_agree(tmp_path):
    zipfile.ZipFile(io.BytesIO(signed())).extractall(tmp_path)
    (tmp_path / "site.pub").write_text(public_pem(KEY.public_key()))
    command = (
        f"openssl pkeyutl -verify -pubin -inkey site.pub -rawin -in {MANIFEST} -sigfile {SIGNATURE}"
    )
    for each in (command, f"sha256sum -c {MANIFEST}"):
        assert subprocess.run(each.split(), cwd=tmp_path, capture_output=True).returncode == 0


def test_a_key_is_made_once_kept_private_and_never_replaced_unasked(tmp_path):
    key, private = SigningKey(tmp_path), tmp_path / "signing-key.pem"
    key.establish()
    pem = private.read_bytes()
    assert private.stat().st_mode & 0o077 == 0
    (tmp_path / "signing-key.pub").unlink()
    key.establish()
    assert private.read_bytes() == pem
    assert read_public_key(tmp_path / "signing-key.pub") == key.load().public_key()
    with pytest.raises(InputError, match="not a site's public key"):
        read_public_key(private)
    private.unlink()
    key.establish()
    with pytest.raises(DamagedError, match="from a backup"):
        key.load()
