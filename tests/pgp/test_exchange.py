import gzip
import shutil
import subprocess
import sys

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import InvalidInput
from absa_bridge.operations.bank_files import upload_mt940
from absa_bridge.simulator.folder import serving
from absa_bridge.simulator.sftp_server import Quirk
from tests.support.gpg import IN_2020
from tests.support.office import payment


def send(office, gpg, id="P1"):
    """Returns the plain REPLY."""
    office.queue(payment(id))
    office("run", exit=0)
    (sent,) = office.outbox.iterdir()
    message = sent.read_bytes()
    sent.unlink()
    return office.bank.answer(gpg("--decrypt", data=message))


def archived(office, pattern):
    return sorted(office.folder.glob(f"archive/main/*/{pattern}"))


def test_the_archive_keeps_the_bytes_on_the_wire_and_the_audit_covers_them(secured, gpg):
    reply = send(secured, gpg)
    message = gpg.message(reply, "--armor")
    secured.bank.deliver(message)
    secured("run", exit=0)
    assert secured.statuses() == {"P1": "accepted"}
    assert not list(secured.inbox.iterdir())
    assert [path.read_bytes() for path in archived(secured, "REPLY.*")] == [reply]
    ours, theirs = archived(secured, "PGP.*")
    assert theirs.read_bytes() == message
    assert gpg("--decrypt", data=ours.read_bytes()) == archived(secured, "INPUT.*")[0].read_bytes()
    secured("audit", "verify", exit=0)
    ours.unlink()
    theirs.write_bytes(b"other")
    problems = secured("audit", "verify", exit=1).output
    assert ours.name in problems
    assert theirs.name in problems


def use_sftp(office, server):
    office.profile["transport"] |= {"kind": "sftp", "host": server.host, "port": server.port}
    office.profile["transport"] |= {"user": server.user, "outbox": "in", "inbox": "out"}
    office.profile["transport"] |= {"key_file": "bank/client_key", "known_hosts": "bank/known_hosts"}


@pytest.mark.slow
def test_it_works_over_sftp(secured, gpg):
    with serving(secured.folder / "bank") as server:
        use_sftp(secured, server)
        secured.bank.deliver(gpg.message(send(secured, gpg)))
        secured("run", exit=0)
    assert secured.statuses() == {"P1": "accepted"}


def test_a_file_that_is_given_once_is_kept_although_our_key_cannot_be_used(secured, gpg):
    secured.bank.deliver(gpg.message(send(secured, gpg)))
    (secured.folder / "ours.asc").write_bytes(b"")
    with serving(secured.folder / "bank", quirks=[Quirk.GIVES_ONCE]) as server:
        use_sftp(secured, server)
        secured("run", exit=1)
    (secured.folder / "ours.asc").write_bytes(gpg.secret("us"))
    (kept,) = archived(secured, "UNFINISHED.*")
    secured("apply", kept)
    assert secured.statuses() == {"P1": "accepted"}


def test_a_plain_reply_does_not_pass_for_an_mt940_statement(secured, gpg):
    header, rest = send(secured, gpg).split(b"\n", 1)
    path = secured.folder / "by-mail"
    path.write_bytes(header[:100] + b"{4::20:" + header[107:] + b"\n" + rest)
    assert "plain" in secured("apply", path, exit=1).output
    with pytest.raises(InvalidInput, match="not an MT940"):
        upload_mt940(secured.bridge(), SYSTEM, path, "a.sta")
    assert secured.statuses() == {"P1": "submitted"}


def test_files_without_the_banks_signature_need_attention_and_block_no_other(secured, gpg):
    reply = send(secured, gpg)
    for content in (reply, gpg.message(reply, by=[]), gpg.message(reply, by=["stranger"])):
        secured.bank.deliver(content)
    secured("run", exit=3)
    texts = " ".join(item["text"] for item in secured.attention())
    assert all(cause in texts for cause in ("plain file", "not signed", "not in `bank_key_file`"))
    assert [secured.refusal("files", "apply", number) for number in (2, 3, 4)] == [
        "pgp_plain",
        "pgp_unsigned",
        "pgp_wrong_signature",
    ]
    assert secured.statuses() == {"P1": "submitted"}
    secured.bank.deliver(gpg.message(reply))
    secured("run", exit=3)
    assert secured.statuses() == {"P1": "accepted"}


def test_a_file_signed_with_a_new_key_is_applied_once_the_key_is_in_the_settings(secured, gpg):
    secured.bank.deliver(gpg.message(send(secured, gpg), by=["next"]))
    secured("run", exit=3)
    (secured.folder / "next.asc").write_bytes(gpg.public("next"))
    secured.profile["transport"]["pgp"]["bank_key_file"] = ["bank.asc", "next.asc"]
    secured("files", "apply", 2, exit=0)
    assert secured.statuses() == {"P1": "accepted"}
    assert secured.attention() == []
    secured("audit", "verify", exit=0)


def test_a_half_arrived_file_is_left_until_it_is_whole(secured, gpg):
    message = gpg.message(send(secured, gpg))
    path = secured.bank.deliver(message[:-50])
    secured("run", exit=0)
    secured.wait(minutes=11)
    assert secured.attention_kinds() == ["unfinished_file"]
    path.write_bytes(message)
    secured("run", exit=0)
    assert secured.statuses() == {"P1": "accepted"}


def test_apply_and_inspect_read_a_signed_file_and_apply_refuses_a_plain_one(secured, gpg):
    reply, path = send(secured, gpg), secured.folder / "by-mail"
    path.write_bytes(reply)
    assert "plain" in secured("apply", path, exit=1).output
    path.write_bytes(gpg.message(reply))
    assert secured.json("inspect", path)["type"] == "reply"
    assert gpg.fingerprint("bank") in secured("inspect", path, exit=0).output
    secured("apply", path, exit=0)
    assert secured.statuses() == {"P1": "accepted"}
    assert path.exists()


@pytest.mark.parametrize(
    ("inner", "outer", "status"),
    [
        ({"to": None}, {"by": []}, "accepted"),
        ({"by": []}, {"to": None}, "accepted"),
        ({"by": []}, {"by": []}, "submitted"),
        ({"to": None, "by": ["stranger"]}, {"by": []}, "submitted"),
    ],
    ids=["signed, then encrypted", "encrypted, then signed", "never signed", "signed by another"],
)
def test_signing_and_encrypting_may_be_two_steps(secured, gpg, inner, outer, status):
    secured.bank.deliver(gpg.message(gpg.message(send(secured, gpg), "--armor", **inner), **outer))
    secured("run")
    assert secured.statuses() == {"P1": status}
    assert secured.attention_kinds() == ([] if status == "accepted" else ["bank_file"])


def test_without_settings_a_packed_file_is_named_and_left_in_the_inbox(secured, gpg):
    reply = send(secured, gpg)
    pgp = secured.profile["transport"].pop("pgp")
    paths = {
        "PGP": secured.bank.deliver(gpg.message(reply)),
        "gzip": secured.bank.deliver(gzip.compress(reply)),
    }
    secured("run", exit=3)
    for word, path in paths.items():
        assert any(word in item["text"] and path.name in item["text"] for item in secured.attention())
        assert word in secured("inspect", path, exit=1).output
        assert word in secured("apply", path, exit=1).output
    secured.profile["transport"]["pgp"] = pgp
    secured("run", exit=3)
    assert secured.statuses() == {"P1": "accepted"}
    assert len(secured.attention()) == 1


def test_a_profile_leaves_the_file_of_another_that_shares_its_inbox(secured, gpg):
    reply = send(secured, gpg)
    plain = {key: value for key, value in secured.profile["transport"].items() if key != "pgp"}
    other = secured.profile | {"client_code": "07002", "transport": plain}
    secured.settings["profiles"] = {"another": other, "main": secured.profile}
    secured.bank.deliver(gpg.message(reply))
    secured("run", exit=0)
    assert secured.statuses() == {"P1": "accepted"}


def test_nothing_is_sent_while_the_banks_key_has_expired(secured, gpg):
    (secured.folder / "bank.asc").write_bytes(gpg.public("expired"))
    secured.queue(payment("P1"))
    assert "expired" in secured("run", exit=1).output
    assert not list(secured.outbox.iterdir())
    assert "expired" in secured("doctor", exit=1).output
    (secured.folder / "bank.asc").write_bytes(gpg.public("bank"))
    secured("run", exit=0)
    assert len(list(secured.outbox.iterdir())) == 1


@pytest.mark.parametrize("setting", ["key_file", "bank_key_file", "passphrase_env"])
def test_a_missing_key_is_named_and_the_bank_is_not_blamed(secured, setting):
    secured.queue(payment("P1"))
    secured.profile["transport"]["pgp"][setting] = "NOT_THERE"
    for time in ("09:00", "14:00"):
        secured.at(f"2027-02-03 {time}")
        secured("run", exit=1)
    (item,) = secured.attention()
    assert (item["title"], item["severity"]) == ("A PGP key cannot be used", "critical")


def test_resend_sends_the_same_records_to_the_keys_of_today(secured, gpg):
    send(secured, gpg)
    (secured.folder / "bank.asc").write_bytes(gpg.public("bank", "next"))
    secured("in-flight", "resend", "--reason", "the bank changed its key")
    (sent,) = secured.outbox.iterdir()
    result = gpg.run("--decrypt", data=sent.read_bytes())
    assert result.stdout == archived(secured, "INPUT.*")[0].read_bytes()
    assert result.stderr.count(b"ENC_TO") == 2
    secured("audit", "verify", exit=0)


@pytest.mark.parametrize("database", ["sqlite:///ledger.db"])
def test_recover_applies_what_was_signed_and_nothing_else(secured, gpg):
    secured.queue(payment("P1"))
    shutil.copyfile(secured.folder / "ledger.db", secured.folder / "backup.db")
    secured.bank.deliver(gpg.message(send(secured, gpg, "P2")))
    secured("run", exit=0)
    secured.bank.return_payment(secured.bank.paid[0], "012")
    secured.bank.send_output()
    secured("run", exit=3)
    secured.restore(secured.folder / "backup.db")
    secured("recover", "--reason", "restored")
    assert secured.statuses() == {"P1": "accepted", "P2": "accepted"}
    secured("audit", "verify", exit=0)
    archived(secured, "PGP.REPLY.*")[0].unlink()
    secured("audit", "verify", exit=1)


def test_doctor_warns_30_days_before_the_subkey_that_encrypts_expires(secured, gpg):
    gpg.make("ending", *IN_2020, kind="ed25519")
    gpg("--quick-add-key", gpg.fingerprint("ending"), "cv25519", "encr", "20900701T120000")
    (secured.folder / "bank.asc").write_bytes(gpg.public("ending"))
    for day, warned in (("2090-05-31", False), ("2090-06-02", True)):
        secured.at(f"{day} 09:00")
        (line,) = [line for line in secured("doctor").output.splitlines() if "2090-07-01" in line]
        assert ("warning" in line) == warned


def test_simulate_makes_the_keys_and_speaks_pgp(office):
    office.profile["transport"]["pgp"] = {"bank_key_file": "bank/bank.asc", "key_file": "bank/ours.asc"}
    simulate = ("simulate", "--dir", office.folder / "bank")
    office(*simulate, "--once")
    office.queue(payment("P1"))
    office("run", exit=0)
    office(*simulate, "--end-day")
    office("run", exit=0)
    assert [file["state"] for file in office.json("files")][1:] == ["applied"] * 3
    assert len(archived(office, "PGP.*")) == 4


def test_the_library_is_loaded_only_when_a_file_needs_it():
    code = (
        "import sys, absa_bridge.exchange.job, absa_bridge.operations.doctor; print('gnupg' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
