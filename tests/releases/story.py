"""Two days of all three ways to pay, and the shape of everything that they give a program."""

import json
import os
import re
import sqlite3
from contextlib import closing
from unittest.mock import patch

from absa_bridge.simulator.http_server import Drop, JsonServer, Reply
from absa_bridge.simulator.payout_bank import PayoutBank
from tests.envelopes.helpers import disbursement, scheme_of
from tests.ledger.record_release import leave_work_unfinished, pay_through_absa
from tests.payouts.helpers import API_KEY, Desk, payout
from tests.releases.schemas import route_facts, value_facts
from tests.support.servers import import_client
from tests.support.serving import request, serving

SECRETS = {"PAYOUTS_API_KEY": API_KEY, "HOOK_SECRET": "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cy1vbmx5"}
QUESTIONS = ("status", "list", "numbers show", "files", "keys list", "payouts list", "envelopes list")
ENVELOPE = {
    "id": "E1",
    "program": "GRANT",
    "cycle": "2027-02",
    "date": "2027-02-04",
    "count": 1,
    "total": 100,
}
CALLS = [
    ("POST", "/v1/requests", None, request("R1", "R1-A", "R1-B")),
    ("POST", "/v1/requests", None, request("R1", "R1-A", "R1-B")),
    ("POST", "/v1/requests", None, request("R1", "R1-C")),
    ("POST", "/v1/requests", None, {"id": "R2"}),
    ("GET", "/v1/requests/{id}", "R1", None),
    ("GET", "/v1/payments?limit=10", None, None),
    ("GET", "/v1/payments/{id}", "UNPAID", None),
    ("GET", "/v1/payments/{id}", "NONE", None),
    ("POST", "/v1/payments/{id}/cancel", "R1-A", {"reason": "not owed"}),
    ("POST", "/v1/envelopes", None, ENVELOPE),
    ("POST", "/v1/envelopes/{id}/disbursements", "E1", {"disbursements": [disbursement("D4")]}),
    ("GET", "/v1/envelopes", None, None),
    ("GET", "/v1/envelopes/{id}", "PENSION-1", None),
    ("GET", "/v1/envelopes/{id}/disbursements", "GRANT-1", None),
    ("POST", "/v1/envelopes/{id}/cancel", "E1", {"reason": "not owed"}),
    ("POST", "/v1/payouts", None, payout("PO-1")),
    ("GET", "/v1/payouts/{id}", "SENT", None),
    ("GET", "/healthz", None, None),
]


def story_facts(office):
    with (
        patch.dict(os.environ, SECRETS),
        scheme_of(office) as scheme,
        PayoutBank(API_KEY, lambda: office.now) as bank,
        JsonServer(lambda _: Reply(204)) as hook,
    ):
        office.settings["payouts"] = {"base_url": bank.url, "api_key_env": "PAYOUTS_API_KEY"}
        office.settings["webhooks"] = [{"url": hook.url, "secret_env": "HOOK_SECRET"}]
        scheme.fund(10_000)
        scheme.envelope("GRANT-1", "D1", "D2")
        scheme.sponsor.pay.faults.append(Drop())
        scheme.envelope("PENSION-1", "D3", program="PENSION")
        Desk(office, bank).queue("SENT")
        pay_through_absa(office)
        leave_work_unfinished(office)
        facts = {*rest_facts(office), *command_facts(office)}
        office("run")
        return facts | {*webhook_facts(hook), *trail_facts(office), *celery_facts(office)}


def command_facts(office):
    for question in QUESTIONS:
        yield from value_facts(office.json(*question.split()), f"json of {question} ")
    for id, status in office.statuses().items():
        yield f"payment status {status}: is given"
        yield from value_facts(office.payment(id), "json of show ")
    for id in ("GRANT-1", "PENSION-1"):
        yield from value_facts(office.json("envelopes", "show", id), "json of envelopes show ")
    yield from (f"attention kind {kind}: is given" for kind in office.attention_kinds())
    for place, name in enumerate(office("list", "--csv").stdout.splitlines()[0].split(","), 1):
        yield f"csv of list: column {place} is {name}"

    whole = min(office.folder.glob("archive/main/*/REPLY.*"))
    cut = office.folder / "cut"
    cut.write_bytes(whole.read_bytes()[:400])
    for name, path in (("a whole file", whole), ("a cut file", cut)):
        result = office("inspect", path, "--json", exit=(0, 1))
        yield f"exit status of inspect: {result.exit_code} for {name}"
        yield from value_facts(json.loads(result.stdout), "json of inspect ")
    report = office.folder / "report.json"
    period = ("--from", "2027-02-01", "--to", "2027-02-04", "--out", report)
    for words in (["report", *period], ["status"], ["show", "NONE"], ["show"], ["list"]):
        yield f"exit status of {words[0]}: {office(*words, exit=(0, 1, 2, 3)).exit_code}"
    yield from value_facts(json.loads(report.read_text()), "json of report ")


def rest_facts(office):
    with serving(office) as api:
        yield from route_facts(api.get("/openapi.json").json())
        for method, path, id, body in CALLS:
            answer = api.request(method, path.format(id=id), json=body)
            yield from value_facts(answer.json(), f"answer {answer.status_code} of {method} {path} ")
        for name, labels in re.findall(r"^(\w+)(\{.*\})? ", api.get("/metrics").text, re.MULTILINE):
            yield f"metric {name}: exists"
            yield from (f"metric {name}: has the label {label}" for label in re.findall(r'(\w+)="', labels))


def webhook_facts(hook):
    for call in hook.requests:
        yield from value_facts(call.json(), f"event {call.json()['type']} ")
        yield from (f"webhook: has the header {name}" for name in call.headers if name.startswith("webhook"))


def trail_facts(office):
    with closing(sqlite3.connect(office.folder / "ledger.db")) as ledger:
        yield from (f"event kind {kind}: is given" for (kind,) in ledger.execute("SELECT kind FROM events"))


def celery_facts(office):
    """Hosts of two releases share one broker during an upgrade."""
    office.settings["celery"] = {"broker_url": "memory://"}
    with patch.object(import_client("celery.apps.beat").Beat, "run", autospec=True) as run:
        office("beat", exit=0)
    celery = run.call_args.args[0].app
    yield from (f"celery task {name}: exists" for name in celery.tasks if name.startswith("absa_bridge"))
