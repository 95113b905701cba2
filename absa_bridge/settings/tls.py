"""Certificates for a bank's API."""

from typing import Self

from pydantic import model_validator

from absa_bridge.settings.types import LocalPath, Section


class Tls(Section):
    cert_file: LocalPath | None = None
    """Our client certificate as PEM, followed by any intermediate ones."""
    key_file: LocalPath | None = None
    """Its private key as PEM, unless `cert_file` holds that too."""
    passphrase_env: str | None = None
    """The variable that holds the key's passphrase."""
    ca_file: LocalPath | None = None
    """The authorities to trust for this server, as PEM, instead of the public ones."""

    @model_validator(mode="after")
    def _has_a_certificate_for_its_key(self) -> Self:
        if (self.key_file or self.passphrase_env) and not self.cert_file:
            raise ValueError("there is a key but no cert_file. Add it")
        return self
