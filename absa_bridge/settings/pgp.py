"""The keys with which a transport's files are signed and encrypted."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from absa_bridge.settings.types import LocalPath, Section

KeyFiles = Annotated[
    tuple[LocalPath, ...],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Pgp(Section):
    bank_key_file: KeyFiles
    """The bank's public key. During a change of key, a list of files or one file with several keys."""
    key_file: KeyFiles
    """Your secret key, or several in the same way. The first that can sign does so, and all decrypt."""
    passphrase_env: str | None = None
    """The variable that holds your key's passphrase, if it has one."""
    armor: bool = False
    """Sends INPUT files as ASCII armour instead of binary. The bank's files may be either."""
