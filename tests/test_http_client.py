import logging
import multiprocessing
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from absa_bridge.http_client import Answer, NotSent, Unanswered, outcome_of, post
from absa_bridge.simulator.http_server import Drop, Garbage, JsonServer, Late, Reply, Trickle

SECRET = "s3cret-value"


@pytest.fixture
def server():
    with JsonServer(lambda request: Reply(201, request.body)) as server:
        yield server


def call(url, body=b"{}", headers=None, seconds=30, **options):
    return post(url, body, headers or {}, seconds=seconds, **options)


def test_the_bytes_and_headers_arrive_as_given(server):
    assert call(server.url + "/a?b=c", b"\xff\x00", {"X-Note": "a b"}) == Answer(201, b"\xff\x00")
    (request,) = server.requests
    assert (request.path, request.headers["x-note"]) == ("/a?b=c", "a b")


@pytest.mark.parametrize("status", [307, 400, 503])
def test_any_status_is_an_answer_that_is_neither_followed_nor_repeated(server, status):
    server.faults.append(Reply(status, b"no", {"Location": server.url + "/elsewhere"}))
    assert call(server.url) == Answer(status, b"no")
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [Late(60), Trickle(0.05), Trickle(0.05, head=True)])
def test_the_deadline_covers_the_whole_call(server, fault):
    server.faults.append(fault)
    with pytest.raises(Unanswered, match="within 1 s"):
        call(server.url, b"x" * 1000, seconds=1)
    assert call(server.url, b"next").body == b"next"


@pytest.mark.parametrize("fault", [Drop(), Drop(acted=False), Garbage(b"hello\r\n\r\n", None)])
def test_a_request_that_left_and_got_no_answer_is_unanswered(server, fault):
    server.faults.append(fault)
    with pytest.raises(Unanswered):
        call(server.url)
    assert len(server.requests) == 1


def test_a_success_that_is_cut_short_is_unanswered_but_an_error_status_stands(server):
    for status in (b"201", b"400"):
        server.faults.append(Garbage(b"HTTP/1.1 %s X\r\nContent-Length: 9\r\n\r\nabc" % status, None))
    with pytest.raises(Unanswered):
        call(server.url)
    assert call(server.url) == Answer(400, b"abc")


def test_an_answer_is_read_only_up_to_its_limit(server):
    assert len(call(server.url, b"x" * 100, max_bytes=100).body) == 100
    with pytest.raises(Unanswered, match="more than 100 bytes"):
        call(server.url, b"x" * 101, max_bytes=100)
    server.faults.append(Reply(500, b"y" * 5000))
    assert call(server.url, max_bytes=100) == Answer(500, b"y" * 100)


def test_a_refused_connection_is_not_sent():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(NotSent, match="refused"):
            call(f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_tls_handshake_that_never_ends_is_not_sent():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NotSent, match="within"):
        call(f"https://127.0.0.1:{silent.getsockname()[1]}", seconds=0.3)


def test_no_error_or_log_shows_a_secret(server, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"http://user:{SECRET}@127.0.0.1:{server.port}/{SECRET}?token={SECRET}"
    call(url)
    server.faults.append(Garbage(f"{SECRET}\r\n\r\n".encode(), None))
    cases = [(url, {}), (url, {"Authorization": f"Bearer {SECRET}\n"}), (f"http://127.0.0.1:{SECRET}", {})]
    for address, headers in cases:
        with pytest.raises((NotSent, Unanswered)) as caught:
            call(address, headers=headers)
        assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert SECRET not in caplog.text
    assert len(server.requests) == 2


def test_a_cookie_is_never_sent_back(server):
    server.faults.append(Reply(200, {}, {"Set-Cookie": "session=1"}))
    call(server.url)
    call(server.url)
    assert "cookie" not in server.requests[1].headers


def test_each_thread_gets_its_own_answer(server):
    bodies = [str(number).encode() for number in range(60)]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda body: call(server.url, body).body, bodies)) == bodies


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_call_too(server):
    call(server.url)
    child = multiprocessing.get_context("fork").Process(target=call, args=(server.url, b"child"), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert server.requests[-1].body == b"child"


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (Answer(201, b""), "done"),
        (Answer(422, b""), "refused"),
        (NotSent("No connection."), "refused"),
        (Answer(303, b""), "unknown"),
        (Answer(500, b""), "unknown"),
        (Unanswered("No answer."), "unknown"),
    ],
)
def test_only_an_unsent_call_or_a_status_in_the_contract_is_a_refusal(result, outcome):
    assert outcome_of(result, range(400, 500)) == outcome
