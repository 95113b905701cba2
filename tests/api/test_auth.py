import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from absa_bridge.actors import shell_user
from absa_bridge.readers.limits import JSON_VALUE_LENGTH
from tests.support.office import Office, payment
from tests.support.servers import HOST, PostgresServer
from tests.support.serving import request, serving


def test_every_v1_route_needs_a_key_and_every_write_one_that_may_submit(sqlite_office):
    with serving(sqlite_office) as api:
        nobody, reader = api.server.client(None), api.server.client("read")
        routes = [
            (method, re.sub(r"{.*?}", "X", path))
            for path, methods in nobody.get("/openapi.json").json()["paths"].items()
            for method in methods
            if path.startswith("/v1")
        ]
        assert len(routes) >= 5
        for method, path in routes:
            assert nobody.request(method, path).status_code == 401
            assert nobody.request(method, path, headers={"Authorization": b"Bearer \xff"}).status_code == 401
            assert (reader.request(method, path).status_code == 403) == (method != "get")
        assert nobody.get("/v1/payments").headers["WWW-Authenticate"] == "Bearer"
        assert nobody.get("/v1/nowhere").json() == {
            "error": "not_found",
            "code": "not_found",
            "text": "Not Found",
            "fields": [],
        }
        assert api.server.url.startswith("http://127.0.0.1:")


@pytest.mark.both_databases
def test_a_revoked_key_stops_at_once_and_its_name_is_free_again(office):
    with serving(office) as api:
        assert office.refusal("keys", "create", "submit", "--role", "read") == "key_exists"
        office("keys", "revoke", "submit")
        assert api.server.client().get("/v1/payments").status_code == 200
        assert api.get("/v1/payments").status_code == 401
    assert sorted(bool(key["revoked_at"]) for key in office.json("keys", "list")) == [False, True]
    assert office.refusal("keys", "revoke", "other") == "no_such_key"
    office("audit", "verify", exit=0)


def test_a_key_is_printed_alone_and_kept_nowhere(sqlite_office):
    printed = sqlite_office("keys", "create", "billing", "--role", "submit").stdout
    assert re.fullmatch(r"abk_[\w-]{43}\n", printed)
    listed = sqlite_office("keys", "list").stdout
    stored = b"".join(path.read_bytes() for path in sqlite_office.folder.glob("ledger.db*") if path.is_file())
    assert "billing" in listed
    assert b"billing" in stored
    assert printed.strip().encode() not in stored + listed.encode()


def test_a_body_beyond_the_limit_is_413_however_it_is_sent(sqlite_office):
    full = b" " * JSON_VALUE_LENGTH
    with serving(sqlite_office) as api:
        assert api.post("/v1/requests", content=full).status_code == 422
        assert api.post("/v1/requests", content=full + b" ").status_code == 413
        assert api.post("/v1/requests", content=iter([full, b" "])).json()["error"] == "too_large"
        assert api.server.client(None).post("/v1/requests", content=full + b" ").status_code == 401


def test_reads_go_on_while_many_writes_wait_for_another_writer(sqlite_office):
    with serving(sqlite_office) as api, ThreadPoolExecutor(50) as pool:
        with sqlite_office.bridge().ledger.write(shell_user()):
            posts = [pool.submit(api.post, "/v1/requests", json=request(f"R{n}", f"P{n}")) for n in range(50)]
            assert [api.get("/v1/payments").json()["payments"] for _ in range(20)] == [[]] * 20
        assert {post.result().status_code for post in posts} == {201}


@pytest.mark.slow
def test_an_outage_is_503_without_the_address_and_then_over(tmp_path):
    with (
        PostgresServer() as postgres,
        Office(tmp_path, postgres.create_database()) as office,
        serving(office) as api,
    ):
        postgres.stop()
        answers = [
            api.post("/v1/requests", json=request("R", "P1")),
            api.get("/healthz"),
            api.get("/metrics"),
        ]
        assert [one.status_code for one in answers] == [503] * 3
        assert not any(HOST in one.text or str(postgres.port) in one.text for one in answers)
        assert str(postgres.port) in api.server.output()
        postgres.start()
        assert api.post("/v1/requests", json=request("R", "P1")).status_code == 201
        assert api.get("/healthz").json() == {"status": "ok"}


def test_metrics_need_no_key_and_name_no_one(office):
    office.queue(payment("P1"), payment("P2", reference="P1"))
    office("run")
    ran = office.now
    office.wait(minutes=61)
    with serving(office) as api:
        text = api.server.client(None).get("/metrics").text

    found = {name: float(value) for name, value in re.findall(r"^absa_bridge_(.+) (\S+)$", text, re.M)}
    assert found['payments{status="submitted"}'] == found['payments{status="held"}'] == 1
    assert found['in_flight_age_seconds{profile="main"}'] == 3660
    assert found["attention_items"] == 2
    assert found['attention_items_by_kind{kind="reply_overdue"}'] == 1
    assert found["last_run_timestamp_seconds"] == ran.timestamp()
    assert found['job_last_success_timestamp_seconds{name="exchange main"}'] == ran.timestamp()
    assert found["critical_attention_items"] == 1
    assert not re.search("Naidoo|P1|0001", text)


def test_openapi_describes_the_request_and_has_no_loose_reference(sqlite_office):
    with serving(sqlite_office) as api:
        answer = api.get("/openapi.json")
        assert api.get("/docs").status_code == 200
    document = answer.json()
    body = document["paths"]["/v1/requests"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert "amount" in body["properties"]["payments"]["items"]["required"]
    known = {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    assert set(re.findall(r'"\$ref":"(.*?)"', answer.text)) <= known


def test_a_port_that_is_taken_is_said_plainly(sqlite_office):
    with socket.create_server((HOST, 0)) as taken:
        process = sqlite_office.start("serve", "--port", taken.getsockname()[1])
        assert "Cannot listen on 127.0.0.1" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


@pytest.mark.slow
def test_a_missing_extra_is_named_and_other_commands_need_none(sqlite_office, hook, monkeypatch):
    for module in ("fastapi", "confluent_kafka"):
        monkeypatch.setitem(sys.modules, module, None)
    assert 'the extra "rest"' in sqlite_office("serve", exit=1).stderr
    assert 'the extra "kafka"' in sqlite_office("consume", exit=1).stderr

    hook.add_to(sqlite_office)
    sqlite_office.pay(payment("P1"))
    for command in (["run"], ["keys", "list"]):
        imports = sqlite_office.start(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()[1]
        assert "absa_bridge.operations" in imports
        assert not re.search("fastapi|uvicorn|confluent_kafka|httpx", imports)
