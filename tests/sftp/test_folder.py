"""The promises of `Folder`, kept alike by a local folder, OpenSSH and the simulator's server."""

import os
import random
import subprocess
import sys

import pytest

from absa_bridge.simulator.sftp_server import SftpServer
from sftp import FileInfo, FolderError, Missing
from sftp.local import LocalFolder
from sftp.remote import Connection
from tests.support.servers import OpenSshServer


@pytest.fixture(scope="module")
def shared_openssh():
    with OpenSshServer() as server:
        yield server


@pytest.fixture
def path(tmp_path):
    (tmp_path / "box").mkdir()
    return tmp_path / "box"


@pytest.fixture(params=["local", "openssh", "simulator"])
def folder(request, path):
    if request.param == "local":
        yield LocalFolder(path)
    elif request.param == "openssh":
        sshd = request.getfixturevalue("shared_openssh")
        with Connection(sshd.host, sshd.port, sshd.user, sshd.known_hosts, sshd.key_file) as connection:
            yield connection.folder(str(path))
    else:
        with SftpServer(path.parent) as server:
            key_file, known_hosts = server.write_client_files(path.parent)
            with Connection(server.host, server.port, server.user, known_hosts, key_file) as connection:
                yield connection.folder(path.name)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text("new")
    return tmp_path / "source"


def contents(path):
    return {file.name: file.read_text() for file in path.iterdir()}


def assert_fails_but_not_as_missing(match, call, *arguments):
    with pytest.raises(FolderError, match=match) as caught:
        call(*arguments)
    assert not isinstance(caught.value, Missing)


def test_list_has_regular_files_only_and_dot_files_too(folder, path, source):
    for name in ["réponse 1%s", ".INPUT.part"]:
        (path / name).write_text("12345")
        os.utime(path / name, (1, 1_700_000_000))
    (path / "folder").mkdir()
    (path / "link").symlink_to(source)
    os.mkfifo(path / "pipe")
    assert folder.list() == [FileInfo(name, 5, 1_700_000_000) for name in [".INPUT.part", "réponse 1%s"]]


def test_list_is_complete_when_it_takes_several_answers(folder, path):
    names = [f"{number:03}" for number in range(250)]
    for name in names:
        (path / name).touch()
    assert [file.name for file in folder.list()] == names


@pytest.mark.parametrize("size", [0, 1, 32 * 1024, 3_000_001])
def test_file_comes_back_as_it_went(folder, path, source, tmp_path, size):
    data = random.Random(size).randbytes(size)
    source.write_bytes(data)
    folder.upload(source, "a")
    folder.download("a", tmp_path / "back")
    assert (path / "a").read_bytes() == (tmp_path / "back").read_bytes() == data


def test_upload_replaces_a_longer_file(folder, path, source):
    (path / "a").write_text("older and longer")
    folder.upload(source, "a")
    assert contents(path) == {"a": "new"}


def test_rename_leaves_only_the_new_name_and_remove_leaves_none(folder, path):
    (path / "a").write_text("one")
    folder.rename("a", "b")
    assert contents(path) == {"b": "one"}
    folder.remove("b")
    assert contents(path) == {}


def test_rename_never_overwrites(folder, path):
    (path / "a").write_text("one")
    (path / "b").write_text("two")
    assert_fails_but_not_as_missing("there already", folder.rename, "a", "b")
    assert contents(path) == {"a": "one", "b": "two"}


def test_rename_that_was_done_before_is_missing_although_the_new_name_is_taken(folder, path):
    (path / "b").write_text("one")
    with pytest.raises(Missing):
        folder.rename("a", "b")


def test_file_that_is_gone_is_missing(folder, tmp_path):
    with pytest.raises(Missing):
        folder.rename("a", "b")
    with pytest.raises(Missing):
        folder.remove("a")
    with pytest.raises(Missing):
        folder.download("a", tmp_path / "back")
    assert not (tmp_path / "back").exists()


def test_folder_that_is_gone_is_not_a_missing_file_and_is_not_created(folder, path, source):
    path.rmdir()
    remedy = "box.*Check the.* path"
    assert_fails_but_not_as_missing(remedy, folder.list)
    assert_fails_but_not_as_missing(remedy, folder.upload, source, "a")
    assert_fails_but_not_as_missing(remedy, folder.download, "a", source)
    assert_fails_but_not_as_missing(remedy, folder.rename, "a", "b")
    assert_fails_but_not_as_missing(remedy, folder.remove, "a")
    assert not path.exists()


def test_trouble_on_our_own_side_is_not_a_missing_file(folder, path, tmp_path):
    (path / "a").write_text("one")
    assert_fails_but_not_as_missing("nowhere", folder.download, "a", tmp_path / "nowhere" / "a")
    assert_fails_but_not_as_missing("nowhere", folder.upload, tmp_path / "nowhere", "a")
    assert contents(path) == {"a": "one"}


def test_refused_removal_is_not_a_missing_file(folder, path):
    (path / "a").mkdir()
    assert_fails_but_not_as_missing("permissions", folder.remove, "a")


@pytest.mark.parametrize("name", ["../source", "a/b", "..", ".", "", "a\0"])
def test_name_that_is_a_path_is_refused(folder, source, name):
    assert_fails_but_not_as_missing("plain file name", folder.upload, source, name)
    assert_fails_but_not_as_missing("plain file name", folder.download, name, source)
    assert_fails_but_not_as_missing("plain file name", folder.rename, "a", name)
    assert_fails_but_not_as_missing("plain file name", folder.remove, name)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse to make such a name")
@pytest.mark.parametrize("folder", ["local", "openssh"], indirect=True)
def test_name_that_is_not_text_is_reported_and_hides_no_other_file(folder, path, caplog):
    (path / os.fsdecode(b"caf\xe9")).touch()
    (path / "a").touch()
    assert [file.name for file in folder.list()] == ["a"]
    assert "Skipped 'caf" in caplog.text


def test_local_folder_does_not_import_paramiko():
    code = "import sys, sftp.local; print('paramiko' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
