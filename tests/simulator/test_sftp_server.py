import socket
import stat
import subprocess

import pytest

from absa_bridge.errors import BridgeError
from absa_bridge.simulator.sftp_server import SftpServer
from sftp import FolderError
from sftp.remote import Connection
from tests.support.servers import find_program, make_key


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root" / "a").write_text("one")
    return tmp_path / "root"


@pytest.fixture
def server(root):
    with SftpServer(root) as server:
        yield server


def names(server, known_hosts, path="/", user=SftpServer.user, **login):
    with Connection(server.host, server.port, user, known_hosts, **login) as connection:
        return [file.name for file in connection.folder(path).list()]


def test_client_logs_in_with_its_key_or_the_password(server, tmp_path):
    key_file, known_hosts = server.write_client_files(tmp_path / "keys")
    assert names(server, known_hosts, key_file=key_file) == ["a"]
    assert names(server, known_hosts, password=server.password) == ["a"]
    assert names(server, known_hosts, key_file=make_key(tmp_path / "other"), password=server.password) == [
        "a"
    ]


def test_another_key_password_or_user_is_refused(server, tmp_path):
    key_file, known_hosts = server.write_client_files(tmp_path)
    stranger = make_key(tmp_path / "other")
    for login in [{"key_file": stranger}, {"password": "guess"}, {"key_file": key_file, "user": "other"}]:
        with pytest.raises(FolderError, match="login was refused"):
            names(server, known_hosts, **login)


def test_keys_are_private_and_outlive_a_restart(root, tmp_path):
    with SftpServer(root, host_key_file=tmp_path / "host_key") as first:
        key_file, known_hosts = first.write_client_files(tmp_path)
        assert names(first, known_hosts, key_file=key_file) == ["a"]
    files = {path: path.read_text() for path in [key_file, known_hosts, tmp_path / "host_key"]}
    with SftpServer(root, port=first.port, host_key_file=tmp_path / "host_key") as second:
        second.write_client_files(tmp_path)
        assert names(second, known_hosts, key_file=key_file) == ["a"]
    for path, text in files.items():
        assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (text, 0o600)


def test_nothing_outside_the_root_is_served(server, root, tmp_path):
    key_file, known_hosts = server.write_client_files(tmp_path)
    (root / "link").symlink_to(tmp_path)
    assert names(server, known_hosts, "../..", key_file=key_file) == ["a"]
    with pytest.raises(FolderError, match="Permission denied"):
        names(server, known_hosts, "link", key_file=key_file)


def test_opensshs_client_finds_that_plain_rename_refuses_to_overwrite(server, root, tmp_path):
    key_file, known_hosts = server.write_client_files(tmp_path)
    command = [find_program("sftp", "openssh-client"), "-F", "none", "-b", "-", "-P", str(server.port)]
    options = ["-i", key_file, "-o", f"UserKnownHostsFile={known_hosts}", "-o", "IdentityAgent=none"]
    (tmp_path / "b").write_text("two")
    script = "put b\nrename b c\nrename c a\n"
    result = subprocess.run(
        [*command, *options, f"{server.user}@{server.host}"], input=script, cwd=tmp_path, text=True
    )
    assert result.returncode == 1
    assert {path.name: path.read_text() for path in root.iterdir()} == {"a": "one", "c": "two"}


def test_stopping_ends_open_connections_and_frees_the_port(root, tmp_path):
    server = SftpServer(root).__enter__()
    key_file, known_hosts = server.write_client_files(tmp_path)
    with Connection(server.host, server.port, server.user, known_hosts, key_file) as connection:
        server.__exit__()
        with pytest.raises(FolderError, match="connection was lost"):
            connection.folder("/").list()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((server.host, server.port))


def test_port_in_use_is_explained(server, root):
    with pytest.raises(BridgeError, match="Choose another port"), SftpServer(root, port=server.port):
        pass


def test_host_key_file_that_is_no_key_is_explained(root):
    with pytest.raises(BridgeError, match="not an Ed25519 private key"):
        SftpServer(root, host_key_file=root / "a")
