"""An office that runs two programmes, beside a simulated mapper and reference bank."""

import shlex
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal

from absa_bridge.simulator.openg2p import Mapper, ReferenceBank, bank_account
from tests.support.office import OWN_ACCOUNT, OWN_BRANCH


def disbursement(id, **changes):
    """A row whose narrative is its id, which is how Absa's record names it."""
    row = {"id": id, "beneficiary_id": f"B-{id}", "beneficiary_name": "A Naidoo", "amount": "100.00"}
    return row | {"narrative": id[:20]} | changes


def rows_of(given):
    return [disbursement(one) if isinstance(one, str) else one for one in given]


class Scheme:
    """GRANT pays through Absa, and PENSION through the reference bank, which is `sponsor`."""

    def __init__(self, office, mapper, sponsor):
        self.office, self.mapper, self.sponsor = office, mapper, sponsor
        self.programs = {"GRANT": {"connector": "absa"}, "PENSION": sponsor.program()}
        self.settings = {"mapper": {"url": mapper.resolve_url}, "programs": self.programs}
        office.settings["envelopes"] = self.settings
        office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT)

    def __call__(self, *arguments, exit=0):
        return self.office("envelopes", *arguments, exit=exit)

    def operate(self, *arguments, exit=0):
        return self(*arguments, "--reason", "checked", exit=exit)

    def refusal(self, *arguments):
        return self.office.refusal("envelopes", *arguments, "--reason", "checked")

    def fund(self, rand):
        """Yesterday's statement shows a deposit."""
        self.office.wait(days=-1)
        self.office.bank.book(OWN_ACCOUNT, rand * 100, "FUNDING")
        self.office.wait(days=1)
        self.office.bank.send_statement(self.office.now.date() - timedelta(days=1))

    def register(self, *beneficiaries):
        for one in beneficiaries:
            account = f"62{len(self.mapper.addresses) + 1:09}"
            self.mapper.addresses.setdefault(one, bank_account(account, "250655"))

    def create(self, id, count, total, program="GRANT", date="2027-02-03", exit=0):
        terms = ["--program", program, "--cycle", "2027-02", "--date", date]
        return self("create", id, *terms, "--count", count, "--total", total, exit=exit)

    def add(self, id, *given, exit=0):
        rows = rows_of(given)
        self.register(*(row["beneficiary_id"] for row in rows))
        return self("add", id, self.office.csv(*rows), exit=exit)

    def envelope(self, id, *given, **terms):
        """A complete one, whose beneficiaries the mapper knows."""
        rows = rows_of(given)
        self.create(id, len(rows), sum(Decimal(row["amount"]) for row in rows), **terms)
        self.add(id, *rows)

    def run_hourly(self, times=1):
        for _ in range(times):
            self.office("run")
            self.office.wait(hours=1)

    def show(self, id):
        return self.office.json("envelopes", "show", id)

    def statuses(self, id):
        return {one["id"]: one["status"] for one in self.show(id)["disbursements"]}

    def sponsor_paid(self):
        return [payment["payment_reference_number"] for payment in self.sponsor.payments]

    def follow_advice(self, words, **fill):
        """Runs the command with these words that the only open item offers, and any that only shows."""
        (item,) = self.office.attention()
        (command,) = [one["command"] for one in item["actions"] if words in f"{one['command']} "]
        assert "absa-bridge" not in item["text"]
        for action in item["actions"]:
            if action["operation"] == "envelopes show":
                self.office(*shlex.split(action["command"])[1:], exit=0)
        return self.office(*(fill.get(word, word) for word in shlex.split(command)[1:]), exit=0)


@contextmanager
def scheme_of(office):
    with Mapper() as mapper, ReferenceBank(balance=Decimal(1000)) as sponsor:
        yield Scheme(office, mapper, sponsor)


def progress(job):
    return job["status"], job["attempts"], job["error"] and job["error"]["code"]
