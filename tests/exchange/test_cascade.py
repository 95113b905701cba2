from tests.support.office import payment


def three_requests():
    return [
        payment("A1", request="A"),
        payment("B1", request="B"),
        payment("B2", request="B", account_number="666"),
        payment("B3", request="B"),
        payment("C1", request="C"),
        payment("D1", request="D", kind="debit_order"),
    ]


def test_one_bad_account_is_rejected_and_all_that_it_took_down_is_paid_once(office):
    office.bank.refuse_account("666")
    office.pay(*three_requests())

    assert office.paid() == ["A1", "D1", "B1", "B3", "C1"]
    assert [id for id, status in office.statuses().items() if status != "accepted"] == ["B2"]
    assert office.payment("B2")["reason"]["source"] == "reply"
    assert office.numbers() == (2, 3, 7)
    assert office.numbers("debit_order") == (2, 1, 2)
    history = office.payment("C1")["history"]
    assert [entry["event"] for entry in history] == [
        "pending",
        "submitted",
        "pending",
        "submitted",
        "accepted",
    ]
    assert office.attention_kinds() == ["owed"]
    office("audit", "verify", exit=0)


def test_cascade_runs_through_openssh(office, openssh):
    office.profile["transport"] = {
        "kind": "sftp",
        **{name: str(getattr(openssh, name)) for name in ("host", "port", "user", "key_file", "known_hosts")},
        "outbox": str(office.outbox),
        "inbox": str(office.inbox),
    }
    office.bank.refuse_account("666")
    office("doctor", exit=0)
    office.pay(*three_requests())

    assert office.paid() == ["A1", "D1", "B1", "B3", "C1"]
    assert office.json("status")["payments"]["accepted"] == 5
    assert list(office.outbox.iterdir()) == list(office.inbox.iterdir()) == []
