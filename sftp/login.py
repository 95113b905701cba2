"""Agreeing on algorithms with a server, and logging in the way that it asks for."""

from collections.abc import Callable
from functools import partial
from socket import socket
from typing import Any

from paramiko import AuthenticationException, BadAuthenticationType, Message, PKey, Transport

_WEAK = {"ciphers": ["3des-cbc"], "macs": ["hmac-md5", "hmac-md5-96"]}


class ClientTransport(Transport):
    """Refuses 3DES and MD5, and remembers what the server offered, which paramiko only logs."""

    def __init__(self, line: socket) -> None:
        super().__init__(line, disabled_algorithms=_WEAK)
        self._offer: dict[str, Any] = {}

    def _really_parse_kex_init(self, m: Message, ignore_first_byte: bool = False) -> dict[str, Any]:
        parsed: dict[str, Any] = super()._really_parse_kex_init(m, ignore_first_byte)  # type: ignore[misc]
        self._offer = self._offer or parsed
        return parsed

    def mismatches(self) -> str:
        """Both sides' lists, for each kind of algorithm of which they share none."""
        kinds = {
            "key exchange": ("kex_algo_list", self.preferred_kex),
            "host key": ("server_key_algo_list", self.preferred_keys),
            "cipher": ("server_encrypt_algo_list", self.preferred_ciphers),
            "MAC": ("server_mac_algo_list", self.preferred_macs),
        }
        return "".join(
            f"\n{kind}: the server offers {', '.join(theirs)}; we accept {', '.join(ours)}"
            for kind, (field, ours) in kinds.items()
            if (theirs := self._offer.get(field)) and not set(theirs) & set(ours)
        )


def log_in(transport: Transport, user: str, key: PKey | None, password: str | None) -> bool:
    """Tries what the server lists, until it is content. False if it refused us. A lost line raises."""
    unused: dict[str, Callable[[], list[str]]] = {}
    if key:
        unused["publickey"] = partial(transport.auth_publickey, user, key)
    if password:
        unused["password"] = partial(transport.auth_password, user, password)
    refused: set[str] = set()
    method = "none"  # Asks for the list.
    wanted = list(unused)
    while True:
        try:
            wanted = unused[method]() if method in unused else transport.auth_none(user)
        except AuthenticationException as error:
            if isinstance(error, BadAuthenticationType):
                wanted = error.allowed_types
            elif str(error) != "Authentication failed.":
                raise  # paramiko has the same type for a line that was lost or silent.
            refused.add(method)
        else:
            # What was refused may only have come out of turn.
            unused.pop(method, None)
            refused.clear()
        if transport.is_authenticated():
            return True
        # paramiko answers a server's one question with the password.
        listed = {"password" if one == "keyboard-interactive" else one for one in wanted}
        method = next((one for one in unused if one in listed - refused), "")
        if not method:
            return False
