"""Connecting and logging in, against OpenSSH."""

import subprocess

import pytest

from sftp import FolderError
from sftp.host_keys import KnownHost, load_private_key
from sftp.remote import Connection
from tests.support.servers import OpenSshServer, make_key


def connection(server, **changes):
    usual = {name: getattr(server, name) for name in ["host", "port", "user", "known_hosts", "key_file"]}
    return Connection(**usual | changes)


def can_list(server, **changes):
    with connection(server, **changes) as connected:
        return "sshd_config" in [file.name for file in connected.folder(str(server.folder)).list()]


def failure(server, **changes):
    with pytest.raises(FolderError) as caught, connection(server, **changes):
        pass
    return str(caught.value)


def fingerprint(server):
    output = subprocess.check_output(["ssh-keygen", "-lf", server.folder / "host_ed25519.pub"], text=True)
    return output.split()[1]


def line_with_another_key(server):
    return f"[{server.host}]:{server.port} " + server.key_file.with_suffix(".pub").read_text()


def test_unknown_host_key_is_refused_with_its_fingerprint_and_the_line_that_trusts_it(openssh):
    openssh.known_hosts.unlink()
    message = failure(openssh)
    assert "is not known" in message
    assert fingerprint(openssh) in message
    openssh.known_hosts.write_text(message.splitlines()[-1])
    assert can_list(openssh)


def test_changed_host_key_is_refused_before_logging_in(openssh):
    openssh.known_hosts.write_text(line_with_another_key(openssh))
    message = failure(openssh)
    assert "has changed" in message
    assert fingerprint(openssh) in message
    assert "Accepted publickey" not in (openssh.folder / "server.log").read_text()


@pytest.mark.parametrize("names", ["127.0.0.1", "[127.0.0.1]:1", "#old,[127.0.0.1]:{port}"])
def test_key_of_another_port_or_in_a_comment_is_not_trusted(openssh, names):
    key = (openssh.folder / "host_ed25519.pub").read_text()
    openssh.known_hosts.write_text(f"{names.format(port=openssh.port)} {key}")
    assert "is not known" in failure(openssh)


def test_revoked_host_key_is_refused(openssh):
    line = openssh.known_hosts.read_text()
    openssh.known_hosts.write_text(f"{line}@revoked {line}")
    assert "is revoked" in failure(openssh)


def test_hashed_host_name_is_recognised(openssh):
    subprocess.run(["ssh-keygen", "-H", "-f", openssh.known_hosts], check=True, capture_output=True)
    assert openssh.host not in openssh.known_hosts.read_text()
    assert can_list(openssh)


def test_right_key_is_found_behind_an_old_one_and_damaged_lines(openssh):
    clutter = f"# bank\r\n\r\nnonsense\r\n|1|x|y ssh-ed25519 AAAA\r\n{line_with_another_key(openssh)}"
    openssh.known_hosts.write_text(clutter + openssh.known_hosts.read_text().replace(" ", "  "))
    assert can_list(openssh)


def test_host_on_port_22_is_named_without_its_port_in_any_case(tmp_path):
    key = load_private_key(make_key(tmp_path / "key"), None)
    (tmp_path / "known_hosts").write_text("other,Bank.example " + (tmp_path / "key.pub").read_text())
    KnownHost(tmp_path / "known_hosts", "BANK.example", 22).verify(key)
    with pytest.raises(FolderError, match="is not known"):
        KnownHost(tmp_path / "known_hosts", "bank.example", 2222).verify(key)


def test_knowing_any_one_of_a_servers_keys_is_enough():
    key_types = ("ed25519", "ecdsa", "rsa")
    with OpenSshServer(host_key_types=key_types) as server:
        for key_type in key_types:
            server.known_hosts.write_text(server.known_hosts_line(key_type))
            assert can_list(server)


def test_server_with_only_sha1_is_named_as_too_old():
    with OpenSshServer(host_key_types=["rsa"], HostKeyAlgorithms="ssh-rsa") as server:
        assert "only SHA-1 ssh-rsa is too old" in failure(server)


@pytest.mark.parametrize(
    ("key_type", "arguments"), [("ed25519", ["-a", "1"]), ("ecdsa", ["-a", "1"]), ("rsa", ["-m", "PEM"])]
)
def test_key_with_a_passphrase_needs_it_and_no_message_shows_it(openssh, tmp_path, key_type, arguments):
    key_file = make_key(tmp_path / "key", key_type, "open sésame", *arguments)
    openssh.authorize(key_file)
    assert can_list(openssh, key_file=key_file, passphrase="open sésame")
    assert "needs a passphrase" in failure(openssh, key_file=key_file)
    message = failure(openssh, key_file=key_file, passphrase="open barley")
    assert "the passphrase is its own" in message
    assert "barley" not in message


def test_unusable_key_file_is_explained(openssh, tmp_path):
    assert "No such file" in failure(openssh, key_file=tmp_path / "nowhere")
    assert "not a .pub" in failure(openssh, key_file=openssh.key_file.with_suffix(".pub"))
    assert "Give a key file or a password" in failure(openssh, key_file=None)


def test_refused_login_does_not_fall_back_on_the_users_own_keys(openssh, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    openssh.authorize(make_key(tmp_path / ".ssh" / "id_ed25519"))
    monkeypatch.setenv("HOME", str(tmp_path))
    message = failure(openssh, key_file=make_key(tmp_path / "stranger"), password="hunter2")
    assert "login was refused" in message
    assert "hunter2" not in message


def test_server_that_wants_more_than_the_key_is_a_refused_login():
    with OpenSshServer(AuthenticationMethods="publickey,password") as server:
        assert "whether the server wants both" in failure(server)


def test_server_without_sftp_is_explained():
    with OpenSshServer(Subsystem="other internal-sftp") as server:
        assert "may use SFTP" in failure(server)


def test_closed_port_is_explained(openssh):
    openssh.stop()
    assert "Check the host, the port" in failure(openssh)
