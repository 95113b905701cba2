import os
import sys
import zlib
from io import BytesIO
from pathlib import Path

import pytest

from absa_bridge.errors import BridgeError
from absa_bridge.formats.packing import PGP, packing_of
from absa_bridge.formats.pgp import open_keyring
from tests.support.gpg import IN_2020, LATER_IN_2020

TEXT = b"000L a record\r\n" * 50
LIMIT = 2**20


def keyring_in(folder, ours, theirs, passphrase=None):
    (folder / "ours").write_bytes(ours)
    (folder / "theirs").write_bytes(theirs)
    return open_keyring([folder / "ours"], [folder / "theirs"], passphrase)


@pytest.fixture(scope="module")
def keyring(gpg, tmp_path_factory):
    theirs = gpg.public("expired", "bank", "next")
    with keyring_in(tmp_path_factory.mktemp("keys"), gpg.secret("us"), theirs) as keyring:
        yield keyring


def outcome(keyring, folder, message):
    """The content, or the code of the refusal."""
    (folder / "message").write_bytes(message)
    target = BytesIO()
    try:
        keyring.unpack(folder / "message", target, LIMIT)
    except BridgeError as error:
        return error.code
    return target.getvalue()


def packed(keyring, folder, **options):
    (folder / "plain").write_bytes(TEXT)
    target = BytesIO()
    keyring.pack(folder / "plain", target, **options)
    return target.getvalue()


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ((), {}),
        (("--armor",), {}),
        (("-z0",), {"by": ["next"]}),
        (("--compress-algo", "bzip2", "--throw-keyids"), {}),
        (("-r", "<stranger@example.org>"), {}),
        ((), {"by": ["stranger", "bank"]}),
        ((), {"by": ["bank", "stranger"]}),
        ((), {"to": None}),
    ],
)
def test_a_message_that_any_of_the_banks_keys_signed_is_read(keyring, gpg, tmp_path, options, more):
    message = gpg.message(TEXT, *options, **more)
    assert packing_of(BytesIO(message)) == PGP
    assert outcome(keyring, tmp_path, message) == TEXT


@pytest.mark.parametrize(
    ("options", "more", "code"),
    [
        ((), {"by": []}, "pgp_unsigned"),
        ((), {"by": ["stranger"]}, "pgp_wrong_signature"),
        ((), {"by": ["us"]}, "pgp_wrong_signature"),
        (LATER_IN_2020, {"by": ["expired"]}, "pgp_wrong_signature"),
        ((), {"to": "stranger"}, "pgp_other_key"),
        (("--rfc2440", "--cipher-algo", "aes"), {}, "pgp_no_integrity"),
    ],
)
def test_any_other_message_is_refused_with_its_cause(keyring, gpg, tmp_path, options, more, code):
    assert outcome(keyring, tmp_path, gpg.message(TEXT, *options, **more)) == code


def test_content_that_was_changed_or_added_after_signing_is_refused(keyring, gpg, tmp_path):
    signed = gpg.message(TEXT, "-z0", to=None)
    assert outcome(keyring, tmp_path, signed.replace(b"record", b"RECORD", 1)) == "pgp_wrong_signature"
    added = gpg("--store", "-z0", data=b"more")
    for message in (signed + added, added + signed, gpg.message(TEXT) + added, added + gpg.message(TEXT)):
        assert isinstance(outcome(keyring, tmp_path, message), str)


def test_a_revoked_key_is_neither_believed_nor_encrypted_to(gpg, tmp_path):
    gpg.make("revoked", *IN_2020)
    message = gpg.message(TEXT, by=["revoked"])
    certificate = Path(gpg.home, "openpgp-revocs.d", f"{gpg.fingerprint('revoked')}.rev").read_bytes()
    gpg("--import", data=certificate.replace(b":-----BEGIN", b"-----BEGIN"))
    with keyring_in(tmp_path, gpg.secret("us"), gpg.public("revoked")) as keyring:
        assert outcome(keyring, tmp_path, message) == "pgp_wrong_signature"
        with pytest.raises(BridgeError, match="revoked"):
            packed(keyring, tmp_path)


@pytest.mark.parametrize(("options", "to"), [((), "us"), (("--armor",), "us"), (("-z0",), None)])
def test_a_message_cut_anywhere_is_unfinished(keyring, gpg, tmp_path, options, to):
    message = gpg.message(os.urandom(20_000), *options, to=to)
    # The last line of armour and its checksum hold none of the message.
    end = len(message) - (45 if "--armor" in options else 1)
    cuts = [1, 40, 96, 100, 200, 10_000, end - 60, end - 21, end]
    assert {cut: outcome(keyring, tmp_path, message[:cut]) for cut in cuts} == dict.fromkeys(
        cuts, "pgp_unfinished"
    )


def test_unpacking_stops_at_the_limit(keyring, gpg, tmp_path):
    (tmp_path / "bomb").write_bytes(gpg.message(bytes(20 * LIMIT), "-z1", by=[]))
    target = BytesIO()
    with pytest.raises(BridgeError) as refusal:
        keyring.unpack(tmp_path / "bomb", target, LIMIT)
    assert refusal.value.code == "too_large"
    assert target.tell() < 2 * LIMIT


@pytest.mark.parametrize("armor", [False, True])
def test_gpg_reads_ours_which_is_for_each_key_of_the_banks_that_still_works(keyring, gpg, tmp_path, armor):
    message = packed(keyring, tmp_path, armor=armor)
    result = gpg.run("--decrypt", data=message)
    assert message.startswith(b"-----BEGIN PGP MESSAGE") == armor
    assert result.stdout == TEXT
    assert f"VALIDSIG {gpg.fingerprint('us')}".encode() in result.stderr
    assert result.stderr.count(b"ENC_TO") == 2


@pytest.mark.slow
def test_a_wrong_passphrase_is_our_fault_and_not_the_files(gpg, tmp_path):
    gpg.make("locked", kind="default", passphrase="geheim ê")
    keys = gpg.secret("locked", "geheim ê"), gpg.public("bank")
    message = gpg.message(TEXT, to="locked")
    with keyring_in(tmp_path, *keys, "geheim ê") as keyring:
        assert outcome(keyring, tmp_path, message) == TEXT
        assert gpg("--decrypt", data=packed(keyring, tmp_path)) == TEXT
    for wrong in ("other", None):
        with keyring_in(tmp_path, *keys, wrong) as keyring:
            assert outcome(keyring, tmp_path, message) == "pgp_passphrase"
            with pytest.raises(BridgeError, match="passphrase_env"):
                packed(keyring, tmp_path)


def test_key_files_that_are_mixed_up_are_named(gpg, tmp_path):
    for ours, theirs, cause in [
        (gpg.public("us"), gpg.public("bank"), "no secret PGP key"),
        (gpg.secret("us"), b"ssh-ed25519 AAAA", "no PGP key"),
        (gpg.secret("us"), gpg.public("us"), "our own"),
    ]:
        with pytest.raises(BridgeError, match=cause), keyring_in(tmp_path, ours, theirs):
            pass


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits another process's processor time.")
def test_a_flood_of_packets_with_no_content_is_stopped(keyring, tmp_path, monkeypatch):
    monkeypatch.setattr("absa_bridge.formats.pgp.CPU_SECONDS", 1)
    deflate = zlib.compressobj(wbits=-15)
    markers = deflate.compress(b"\xa8\x03PGP" * 1_000_000) + deflate.flush(zlib.Z_FULL_FLUSH)
    assert outcome(keyring, tmp_path, b"\xa3\x01" + markers * 130 + deflate.flush()) == "pgp_stopped"
