"""OpenG2P's `Signature` header: a JWS with its payload left out, `header..signature`."""

from pathlib import Path

import orjson
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key
from jwt import PyJWS, PyJWTError
from jwt.utils import base64url_encode

from absa_bridge.errors import InvalidInput, describe

PublicKey = rsa.RSAPublicKey | ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey
PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey

_KINDS = "RSA of 2048 bits or more, P-256 or Ed25519"


def canonical(body: object) -> bytes:
    """What OpenG2P signs, whatever bytes it then sends. `json` writes small numbers differently."""
    return orjson.dumps(body, option=orjson.OPT_SORT_KEYS)


def sign(key: PrivateKey, payload: bytes) -> str:
    algorithm = _algorithms(key.public_key())[0]
    header, _, signature = PyJWS().encode(payload, key, algorithm, {"typ": None}).split(".")
    return f"{header}..{signature}"


def is_signed(key: PublicKey, payload: bytes, signature: str) -> bool:
    try:
        header, _, seal = signature.split(".")
        PyJWS().decode(f"{header}.{base64url_encode(payload).decode()}.{seal}", key, _algorithms(key))
    except (PyJWTError, ValueError):
        return False
    return True


def private_key(path: Path) -> PrivateKey:
    try:
        key = load_pem_private_key(_read(path), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not (isinstance(key, PrivateKey) and _algorithms(key.public_key())):
        text = f"{path} must hold a private key as PEM, with no passphrase: {_KINDS}."
        raise InvalidInput(text, code="bad_key_file")
    return key


def public_key(path: Path) -> PublicKey:
    """A certificate only carries the key. Its dates and issuer are not checked."""
    pem = _read(path)
    try:
        is_certificate = b"BEGIN CERTIFICATE" in pem
        key = x509.load_pem_x509_certificate(pem).public_key() if is_certificate else load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not (isinstance(key, PublicKey) and _algorithms(key)):
        text = f"{path} must hold a public key or a certificate as PEM: {_KINDS}."
        raise InvalidInput(text, code="bad_key_file")
    return key


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"A key cannot be read. {describe(error)}", code="bad_key_file") from None


def _algorithms(key: PublicKey) -> list[str]:
    """The key decides, and never the caller's header. We sign with the first."""
    if isinstance(key, rsa.RSAPublicKey):
        return ["RS256", "PS256"] if key.key_size >= 2048 else []
    if isinstance(key, ec.EllipticCurvePublicKey):
        return ["ES256"] if isinstance(key.curve, ec.SECP256R1) else []
    return ["EdDSA"]
