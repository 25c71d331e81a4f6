"""The site's Ed25519 key, with which it signs exports. Both halves are PEM, as OpenSSL has them."""

import hashlib
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from crosscam.errors import DamagedError, InputError
from crosscam.files import write_whole

_MOST_KEY_BYTES = 4096


class SigningKey:
    """The key's two files in the cloud's folder.

    The public one says that a key has existed, so that a lost key is never replaced unnoticed.
    """

    def __init__(self, folder: Path) -> None:
        self._private, self._public = folder / "signing-key.pem", folder / "signing-key.pub"

    def establish(self) -> None:
        """Make a key if the site has had none. Processes must take turns."""
        if self._public.exists():
            return
        if not self._private.exists():
            pem = Ed25519PrivateKey.generate().private_bytes(
                Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_whole(self._private, pem)
        if not self.problem():
            write_whole(self._public, public_pem(self.load().public_key()).encode())

    def load(self) -> Ed25519PrivateKey:
        try:
            key = serialization.load_pem_private_key(self._private.read_bytes(), password=None)
        except (OSError, ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise DamagedError(
                f"{self._private} is lost or damaged, so no case can be exported: copy it from a"
                f" backup, or delete it and {self._public.name} and restart, for a new key"
            )
        return key

    def problem(self) -> str | None:
        """Return why nothing can be signed, if that is so."""
        try:
            self.load()
        except DamagedError as error:
            return str(error)
        return None


def public_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def fingerprint(key: Ed25519PublicKey) -> str:
    """Return the SHA-256 of the key's DER form."""
    der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def read_public_key(path: Path) -> Ed25519PublicKey:
    try:
        with path.open("rb") as file:
            key = serialization.load_pem_public_key(file.read(_MOST_KEY_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{path} is not a site's public key: `crosscam cases key` prints one")
    return key
