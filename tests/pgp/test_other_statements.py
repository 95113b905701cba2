from tests.support.office import OWN_ACCOUNT, profile


def test_a_receipt_is_believed_only_if_the_bank_signed_it(secured, gpg):
    secured.bank.deposit(OWN_ACCOUNT, 100, "SIGNED")
    signed = secured.bank.notify_me()
    secured.bank.deposit(OWN_ACCOUNT, 200, "PLAIN")
    secured.bank.send_notify_me()
    secured.bank.deliver(gpg.message(signed), "NMB")
    secured("run", exit=3)
    assert [one["reference"] for one in secured.json("receipts")] == ["SIGNED"]
    assert secured.attention_kinds() == ["bank_file"]


def test_the_inbox_of_a_profile_without_pgp_cannot_speak_for_a_signed_account(secured):
    other = secured.settings["profiles"]["other"] = profile("07002", "other")
    other["accounts"]["operating"]["account_number"] = "4000000002"
    bank = secured.add_bank("07002", "other")
    bank.deposit(OWN_ACCOUNT, 100, "PLAIN")
    bank.send_notify_me()
    secured("run", exit=3)
    assert secured.json("receipts") == []


def test_a_signed_receipt_is_recovered(secured, gpg):
    secured.settings["database"] = "sqlite:///ledger.db"
    secured("backup", secured.folder / "backup.db")
    secured.bank.deposit(OWN_ACCOUNT, 100, "SIGNED")
    secured.bank.deliver(gpg.message(secured.bank.notify_me()), "NMB")
    secured("run", exit=0)
    secured.restore(secured.folder / "backup.db")
    secured("recover", "--reason", "restored")
    assert [one["reference"] for one in secured.json("receipts")] == ["SIGNED"]
