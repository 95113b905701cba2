"""Key pairs, as PEM files."""

from functools import cache

from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

MAKERS = {
    "RS256": lambda: rsa.generate_private_key(65537, 2048),
    "ES256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate,
}


@cache
def key_of(owner, algorithm="RS256"):
    return MAKERS[algorithm]()


def public_pem(key):
    return key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


def sign_mapper_calls(scheme, key):
    text = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (scheme.office.folder / "signing.pem").write_bytes(text)
    scheme.settings["mapper"]["signing_key_file"] = "signing.pem"
