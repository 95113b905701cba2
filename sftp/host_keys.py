"""Our private key, and the host keys that we trust."""

from collections.abc import Iterable
from pathlib import Path

from paramiko import HostKeys, PKey

from sftp.folder import FolderError, HostKeyChanged

_DEFAULT_PORT = 22


def load_private_key(path: Path, passphrase: str | None) -> PKey:
    try:
        # Annotated as text, but it is handed to a function that takes only bytes.
        return PKey.from_path(path, passphrase.encode() if passphrase else None)  # type: ignore[arg-type]
    except OSError as error:
        raise FolderError(
            f"Cannot read the key file {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    except Exception:
        # The cause is of many types, and some of them hold the key itself.
        passphrase_advice = (
            "that the passphrase is its own" if passphrase else "whether it needs a passphrase"
        )
        raise FolderError(
            f"Cannot use the key file {path}. Check {passphrase_advice}, and that it is a private key "
            "(Ed25519, ECDSA or RSA) in OpenSSH's or PEM format, not a .pub or PuTTY file."
        ) from None


class KnownHost:
    """What a known_hosts file says of one server.

    paramiko's reader sees only one key of each type, which fails while a server's key is being
    replaced, and it does not heed @revoked.
    """

    def __init__(self, path: Path, host: str, port: int) -> None:
        self._path = path
        self._name = host.lower() if port == _DEFAULT_PORT else f"[{host.lower()}]:{port}"
        self._trusted: set[tuple[str, str]] = set()
        self._revoked: set[tuple[str, str]] = set()
        for line in self._lines():
            match line.split():
                case ["@revoked", _, key_type, key, *_]:
                    self._revoked.add((key_type, key))
                case [names, key_type, key, *_] if self._is_among(names):
                    self._trusted.add((key_type, key))

    def known_first(self, algorithms: Iterable[str]) -> list[str]:
        """Order the algorithms so that a server with several keys shows one that we know."""
        known = {key_type for key_type, _ in self._trusted}
        if "ssh-rsa" in known:
            known |= {"rsa-sha2-256", "rsa-sha2-512"}
        return sorted(algorithms, key=lambda algorithm: algorithm not in known)

    def verify(self, key: PKey) -> None:
        shown = (key.get_name(), key.get_base64())
        subject = f"The host key of {self._name} ({key.get_name()} {key.fingerprint})"
        if shown in self._revoked:
            raise HostKeyChanged(
                f"{subject} is revoked in {self._path}. Ask the server's owner for a new one."
            )
        if shown in self._trusted:
            return
        line = " ".join([self._name, *shown])
        if self._trusted:
            raise HostKeyChanged(
                f"{subject} has changed: {self._path} holds another. Someone may be posing as the server. "
                f"Only if its owner confirms this fingerprint, replace the server's line with:\n{line}"
            )
        raise FolderError(
            f"{subject} is not known. Confirm this fingerprint with the server's owner, "
            f"then add this line to {self._path}:\n{line}"
        )

    def _lines(self) -> list[str]:
        try:
            lines = self._path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        except FileNotFoundError:
            return []  # So that the first attempt shows the fingerprint and the line to add.
        except OSError as error:
            raise FolderError(
                f"Cannot read {self._path}: {error.strerror}. Check the path and its permissions."
            ) from error
        return [line for line in lines if not line.lstrip().startswith("#")]

    def _is_among(self, names: str) -> bool:
        if not names.startswith("|1|"):
            return self._name in names.lower().split(",")
        try:
            return HostKeys.hash_host(self._name, names) == names
        except (ValueError, AssertionError):
            return False  # A damaged line, which OpenSSH skips too.
