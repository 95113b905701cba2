"""Calls that could cost much, made to a real `serve` under caps on memory and time."""

import http.client
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from absa_bridge.actors import shell_user
from absa_bridge.readers.limits import (
    BODY_DIFFERENT_NAMES,
    BODY_OBJECTS,
    BODY_VALUES,
    JSON_VALUE_LENGTH,
    REQUEST_PAYMENTS,
)
from tests.support import caps
from tests.support.console import User, refusal, text_of
from tests.support.office import payment, wait_until
from tests.support.payroll import ANELE, HEADER
from tests.support.serving import Server, request, serving

pytestmark = pytest.mark.slow

ROUTES = ["/v1/requests", "/v1/verifications", "/v1/payouts", "/v1/envelopes", "/g2p/create_disbursements"]


@pytest.fixture
def api(sqlite_office):
    sqlite_office.profile["services"]["verification"] = {"hours": {"weekday": "06:00-18:00"}}
    with serving(sqlite_office, script=caps.CAPPED) as api:
        yield api


@pytest.fixture
def clerk(api):
    api.server.office.add_user("thandi", "clerk")
    user = User(None)
    with api.server.client(None) as user.client:
        user.client.follow_redirects = True
        user.sign_in("thandi")
        yield user


def listing(value, count):
    return f'{{"id": "R", "kind": "eft", "payments": [{value * count}0]}}'


def members(count, value, names):
    return "{" + ",".join(f'"{n % names:x}":{value}' for n in range(count)) + "},"


@pytest.mark.parametrize("value", ["{},", "[],", "1.0,", "1e1,", '"ab",'])
def test_a_body_of_tiny_values_is_refused_unparsed(api, value):
    for route in ROUTES:
        answer = api.post(route, content=listing(value, 9_999_000 // len(value)))
        assert answer.status_code == (413 if "g2p" in route else 422)
        assert "limit of 560,000 values" in answer.text


MOST_VALUES = {
    "objects": lambda: listing("{},", BODY_OBJECTS - 5),
    "numbers": lambda: listing("1e1,", BODY_VALUES - 5),
    "names": lambda: members(BODY_VALUES, 0, BODY_DIFFERENT_NAMES - 500).rstrip(","),
    "levels": lambda: "[" * BODY_OBJECTS,
}


@pytest.mark.parametrize("case", MOST_VALUES)
def test_the_most_values_that_a_body_may_have_fit(api, case):
    body = MOST_VALUES[case]()
    assert {api.post(route, content=body).status_code for route in ROUTES[:-1]} == {422}


@pytest.mark.parametrize("case", MOST_VALUES)
def test_the_most_values_that_a_partners_body_may_have_fit(sqlite_office, case):
    """The cap counts what is only reserved. For "names", orjson reserves much that it never touches."""
    with serving(sqlite_office, script=caps.CAPPED, env={"CAP_MEGABYTES": "620"}) as api:
        assert api.post(ROUTES[-1], content=MOST_VALUES[case]()).status_code == 400


COSTLIEST = {
    "numbers": lambda: listing("1.1,", BODY_VALUES - 9),
    "one name": lambda: listing(members(BODY_VALUES - 9, "1.1", 1), 1),
    "many objects": lambda: listing(members(700, "1.1", 700), BODY_VALUES // 702),
    "two faults in each": lambda: listing(
        f"{json.dumps(request('R', payment('P', amount='x', branch_code='x'))['payments'][0])},", 49_999
    ),
    "long faults": lambda: listing("{" + ",".join(f'"{chr(127) * 55}{n}":0' for n in range(1000)) + "},", 99),
    "too many names": lambda: listing(members(BODY_VALUES - 9, "1.1", BODY_VALUES), 1),
    "too many levels": lambda: listing('{"":' * 200 + "0" + "}" * 200 + ",", 3700),
}


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.parametrize("case", COSTLIEST)
def test_the_costliest_bodies_keep_the_server_under_300_mb(sqlite_office, case):
    body = COSTLIEST[case]()
    # One emoji makes every character of a text take four bytes.
    body = '{"a":"\N{GRINNING FACE}' + "x" * (JSON_VALUE_LENGTH - len(body) - 20) + '",' + body[1:]
    for route, refusals in [(ROUTES[0], {422}), (ROUTES[-1], {400, 413})]:
        server = Server(sqlite_office, env={})
        with server.client(name=f"key{min(refusals)}") as client:
            status = client.post(route, content=body).status_code
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.process.pid}/status").read_text())
        server.stop()
        assert status in refusals
        assert int(peak[1]) * 1024 < 300_000_000


def test_a_request_in_which_every_field_is_bad(api):
    fields = [*request("R", "P1")["payments"][0], "payee", "ledger_code", "id_number", "account_type"]
    body = listing(f"{json.dumps(dict.fromkeys(fields, True), separators=(',', ':'))},", REQUEST_PAYMENTS - 1)
    assert "too many to list" in api.post("/v1/requests", content=body).text


def test_bodies_that_were_refused_are_not_kept(api):
    header = {"sender_app_mnemonic": "A", "request_id": "1"}
    unsigned = json.dumps({"request_header": header, "request_body": {"request_payload": []}})
    for route, body in [(ROUTES[0], "{"), (ROUTES[1], "{"), (ROUTES[-1], unsigned)]:
        for _ in range(35):
            assert api.post(route, content=body.ljust(JSON_VALUE_LENGTH)).status_code < 500


def test_the_largest_request_is_taken(api):
    more = {"payee": "E", "account_type": "1", "ledger_code": "1", "account_name": "A, B", "reference": "A"}
    rows = [payment(f"P{n}", amount=n + 1, **more) | {"payee": f"{n}"} for n in range(REQUEST_PAYMENTS)]
    body = json.dumps(request("R", *rows), separators=(",", ":"))
    assert api.post("/v1/requests", content=body).status_code == 201


def test_large_bodies_that_wait_for_a_writer_are_told_to_come_back(api):
    def post(n):
        return api.post(
            "/v1/requests", content=json.dumps(request(f"R{n}", f"P{n}")).ljust(JSON_VALUE_LENGTH)
        )

    with ThreadPoolExecutor(51) as pool:
        with api.server.office.bridge().ledger.write(shell_user()):
            posts = [pool.submit(post, n) for n in range(50)]
            wait_until(lambda: sum(one.done() for one in posts) >= 46)
            small = pool.submit(api.post, "/v1/requests", json=request("S", "S1"))
            assert api.get("/v1/payments").status_code == 200
        answers = [one.result() for one in posts]
    assert small.result().status_code == 201
    assert {(one.status_code, one.headers.get("retry-after")) for one in answers} == {(201, None), (503, "5")}
    again = [n for n, one in enumerate(answers) if one.status_code == 503][:6]
    assert [post(n).status_code for n in again] == [201] * 6


def test_strangers_who_stall_keep_out_only_other_strangers(api):
    stalled, body = [], " " * JSON_VALUE_LENGTH
    while "retry-after" not in api.post(ROUTES[-1], content=body).headers:
        assert len(stalled) < 10
        stalled.append(http.client.HTTPConnection(api.base_url.host, api.base_url.port))
        stalled[-1].request("POST", ROUTES[-1], body[1:], {"Content-Length": len(body)})
    assert api.post("/v1/requests", content=body).status_code == 422
    for one in stalled:
        one.close()
    wait_until(lambda: api.post(ROUTES[-1], content=body).status_code == 400)


@pytest.mark.parametrize("connection", ["close", "keep-alive"])
def test_a_caller_who_sends_all_before_reading_gets_the_refusal(api, connection):
    def status(route, size, **headers):
        caller = http.client.HTTPConnection(api.base_url.host, api.base_url.port, timeout=10)
        caller.request("POST", route, b" " * size, headers | {"Connection": connection})
        with caller.getresponse() as answer:
            assert answer.read()
        caller.close()
        return answer.status

    key, size = {"Authorization": api.headers["authorization"]}, JSON_VALUE_LENGTH + 1
    assert [status(route, size, **key) for route in ROUTES] == [413] * 5
    assert status("/g2p/upload_mt940", 11 * 2**20, **key) == 413
    assert (status("/v1/requests", size), status("/login", size)) == (401, 422)
    # One who asks first is answered without sending it.
    assert status("/v1/requests", 0, Expect="100-continue", **key, **{"Content-Length": size}) == 413


def test_headers_without_end_are_cut_off(api):
    caller = http.client.HTTPConnection(api.base_url.host, api.base_url.port, timeout=10)
    caller.send(b"GET /healthz HTTP/1.1\r\nA: ")
    with pytest.raises(ConnectionError):
        caller.send(b"x" * 2**20 for _ in range(500))
    caller.close()
    assert api.get("/healthz").status_code == 200


def test_an_upload_goes_to_disk_and_the_fields_beside_it_are_small(clerk):
    file = {"file": ("pay.csv", f"{HEADER}\n{ANELE}\n")}
    fields = {f"f{n}": "x" * 1_000_000 for n in range(200)}
    assert refusal(clerk.post("/import/check", files=file, **fields)) == "bad_form"
    assert refusal(clerk.post("/import/check", **dict(list(fields.items())[:20]))) == "bad_form"
    for route in ("/import/check", "/import/layout/try"):
        answer = clerk.post(route, files={"file": ("pay.csv", b"x" * 100_000_000)})
        assert "longer than the limit" in text_of(answer), route
    asked = clerk.post("/verification/upload", files={"file": ("ask.csv", b"x" * 100_000_000)})
    assert "longer than the limit" in text_of(clerk.confirm(asked))


def test_a_layout_typed_in_the_console_has_the_limits_of_any(clerk):
    file = {"file": ("pay.csv", "\n".join([HEADER, *[ANELE] * 5000]))}
    typed = {"column-id": "{Emp Code}" * 900}
    assert refusal(clerk.post("/import/layout/try", files=file, **typed)) == "bad_layout"


def test_many_strangers_signing_in_at_once(api):
    def sign_in(n):
        user = User(None)
        with api.server.client(None) as user.client:
            return refusal(user.sign_in(f"nobody{n}"))

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(sign_in, range(12))) == {"wrong_password"}
