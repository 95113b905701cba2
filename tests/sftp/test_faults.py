"""A server or a line that fails gives a FolderError: never a hang, and never a false success."""

import os
import random
import socket
import threading
import tracemalloc
from contextlib import contextmanager

import paramiko
import pytest

from absa_bridge.simulator import sftp_server
from sftp import FolderError, Missing
from sftp.remote import Connection
from tests.support.faulty_sftp import FaultySftpServer, FreezingRelay

pytestmark = [
    pytest.mark.timeout(60),
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
]

CHUNKS = 100
DATA = random.Random(1).randbytes(CHUNKS * 32 * 1024)
SHORT_TIMEOUT = 1.5


@pytest.fixture(autouse=True)
def no_traceback_is_shown(caplog, capfd):
    yield
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert "Traceback" not in "".join([*logged, capfd.readouterr().err])


@pytest.fixture
def server(tmp_path):
    (tmp_path / "root").mkdir()
    with FaultySftpServer(tmp_path / "root") as server:
        (server.root / "a").write_bytes(DATA)
        yield server


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_bytes(DATA)
    return tmp_path / "source"


@contextmanager
def connected(server, timeout=30):
    key_file, known_hosts = server.write_client_files(server.root.parent)
    with Connection(server.host, server.port, server.user, known_hosts, key_file, timeout=timeout) as line:
        yield line.folder("/")


@contextmanager
def failing(match):
    with pytest.raises(FolderError, match=match) as caught:
        yield
    assert not isinstance(caught.value, Missing)


def use_every_step(server, source, timeout):
    with connected(server, timeout) as folder:
        folder.list()
        folder.download("a", source)
        folder.upload(source, "b")
        folder.rename("b", "c")
        folder.remove("c")


STEPS = ["connect", "login", "subsystem", "list", "stat", "open", "read", "write", "rename", "remove"]


@pytest.mark.parametrize("step", STEPS)
def test_silent_server_fails_the_call_at_any_step(server, source, step):
    server.go_silent(step, skip=10 if step in ("read", "write") else 0)
    with failing("no answer for 1.5 seconds"):
        use_every_step(server, source, SHORT_TIMEOUT)
    assert not server.armed


@pytest.mark.parametrize("step", STEPS)
def test_dropped_connection_fails_the_call_at_any_step(server, source, step):
    server.drop(step)
    with failing("connection was lost|ended before SFTP had started"):
        use_every_step(server, source, timeout=30)
    assert not server.armed


@pytest.mark.parametrize("direction", ["upload", "download"])
def test_line_to_openssh_that_freezes_in_a_transfer_fails_it(openssh, source, monkeypatch, direction):
    dial = socket.create_connection

    def dial_with_small_buffer(*arguments):
        # As on a real network, the buffer is full before the SSH window is.
        line = dial(*arguments)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 32 * 1024)
        return line

    monkeypatch.setattr(socket, "create_connection", dial_with_small_buffer)
    with FreezingRelay(openssh.port, limit=200_000) as relay:
        line = openssh.known_hosts.read_text().replace(f":{openssh.port} ", f":{relay.port} ")
        openssh.known_hosts.write_text(line)
        login = (openssh.user, openssh.known_hosts, openssh.key_file)
        with Connection(openssh.host, relay.port, *login, timeout=SHORT_TIMEOUT) as connection:
            folder = connection.folder(str(source.parent))
            calls = {
                "upload": lambda: folder.upload(source, "copy"),
                "download": lambda: folder.download(source.name, source.with_name("copy")),
            }
            with failing(f"cannot {direction}.*no answer"):
                calls[direction]()
        assert relay.frozen.is_set()


@pytest.mark.slow
def test_slow_transfer_may_take_longer_than_the_timeout(server, source, monkeypatch):
    pause = 1.5 * SHORT_TIMEOUT / CHUNKS
    monkeypatch.setattr(server, "before", lambda step, path: threading.Event().wait(pause))
    with connected(server, SHORT_TIMEOUT) as folder:
        folder.upload(source, "b")
    assert (server.root / "b").read_bytes() == DATA


def test_upload_that_was_cut_off_can_be_repeated_on_a_new_connection(server, source):
    server.drop_mid_upload()
    with connected(server) as folder:
        with failing("connection was lost"):
            folder.upload(source, "b")
        with failing("connection was lost"):
            folder.remove("b")
    assert 0 < (server.root / "b").stat().st_size < len(DATA)
    with connected(server) as folder:
        folder.upload(source, "b")
    assert (server.root / "b").read_bytes() == DATA


@pytest.mark.parametrize("good_writes", [0, CHUNKS - 2, CHUNKS - 1])
def test_one_failed_write_fails_the_upload_even_if_the_size_comes_right(server, source, good_writes):
    server.fill_disk(skip=good_writes)
    with connected(server) as folder:
        with failing("free space on the server"):
            folder.upload(source, "b")
        folder.remove("b")
    assert not (server.root / "b").exists()


def test_failure_to_close_fails_the_upload(server, source, monkeypatch):
    def fail(_):
        raise OSError

    with connected(server) as folder, monkeypatch.context() as patch:
        patch.setattr(sftp_server._OpenFile, "close", fail)
        with failing("free space on the server"):
            folder.upload(source, "b")


def test_upload_that_the_server_shortened_fails(server, source):
    server.arm("after", "write", lambda path: os.truncate(path, 5), skip=CHUNKS - 1)
    with connected(server) as folder, failing(f"5 of {len(DATA)} bytes arrived"):
        folder.upload(source, "b")


def test_upload_succeeds_when_the_server_takes_the_file_at_once(server, source, tmp_path):
    server.arm("after", "write", lambda path: path.rename(tmp_path / "taken"), skip=CHUNKS - 1)
    with connected(server) as folder:
        folder.upload(source, "b")
    assert (tmp_path / "taken").read_bytes() == DATA


def test_upload_succeeds_where_an_open_file_has_no_size(server, source, monkeypatch):
    monkeypatch.setattr(sftp_server._OpenFile, "stat", lambda _: paramiko.SFTP_OP_UNSUPPORTED)
    with connected(server) as folder:
        folder.upload(source, "b")
    assert (server.root / "b").read_bytes() == DATA


def test_download_is_whole_when_the_server_gives_less_than_was_asked(server, tmp_path, monkeypatch):
    read = sftp_server._OpenFile.read
    monkeypatch.setattr(
        sftp_server._OpenFile, "read", lambda file, at, size: read(file, at, min(size, 15_000))
    )
    with connected(server) as folder:
        folder.download("a", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == DATA


def test_file_that_shrinks_fails_the_download(server, tmp_path):
    server.arm("before", "read", lambda path: os.truncate(path, 50_000))
    with connected(server) as folder, failing("End of file"):
        folder.download("a", tmp_path / "back")


def test_rename_whose_answer_is_lost_is_unknown_now_and_missing_next_time(server):
    server.lose_rename_answer()
    with connected(server) as folder, failing("connection was lost"):
        folder.rename("a", "b")
    with connected(server) as folder, pytest.raises(Missing):
        folder.rename("a", "b")
    assert [path.name for path in server.root.iterdir()] == ["b"]


def test_rename_succeeds_when_the_server_takes_the_file_at_once(server, tmp_path):
    server.take_after_rename(tmp_path)
    with connected(server) as folder:
        folder.rename("a", "b")
    assert (tmp_path / "b").read_bytes() == DATA


def test_rename_does_not_overwrite_even_where_the_server_would(server, monkeypatch):
    monkeypatch.setattr(sftp_server._Files, "rename", sftp_server._Files.posix_rename)
    (server.root / "b").write_text("theirs")
    with connected(server) as folder, failing("there already"):
        folder.rename("a", "b")
    assert (server.root / "b").read_text() == "theirs"


def test_no_such_file_is_not_believed_while_the_file_is_there(server):
    server.arm("before", "rename", lambda path: (path.parent / "nowhere").stat())
    with connected(server) as folder, failing("No such file"):
        folder.rename("a", "b")


def test_name_from_the_server_that_is_a_path_is_left_out(server, source, monkeypatch):
    names = ["../up", "/absolute", "a"]
    entries = [paramiko.SFTPAttributes.from_stat(source.stat(), name) for name in names]
    monkeypatch.setattr(sftp_server, "_entries", lambda _: entries)
    with connected(server) as folder:
        assert [file.name for file in folder.list()] == ["a"]


def test_transfers_hold_only_a_small_part_of_a_file_in_memory(openssh, source):
    size = 40_000_000
    os.truncate(source, size)
    login = (openssh.user, openssh.known_hosts, openssh.key_file)
    with Connection(openssh.host, openssh.port, *login) as connection:
        folder = connection.folder(str(source.parent))
        tracemalloc.start()
        try:
            folder.upload(source, "copy")
            folder.download("copy", source)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert source.stat().st_size == size
    assert peak < size / 4
