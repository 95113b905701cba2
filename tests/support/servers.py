"""Real servers for tests, each on a free loopback port with its own files.

Outside CI, a test whose server or client library is missing is skipped. With CI=true it fails.
"""

import getpass
import importlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from functools import cached_property
from pathlib import Path

import pytest

from tests.support.templates import migrate, new_identity

HOST = "127.0.0.1"
SECONDS_TO_START_OR_STOP = 60


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def unavailable(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_program(name, package, other_folders=()):
    search_path = os.pathsep.join([*os.get_exec_path(), *map(str, other_folders)])
    return shutil.which(name, path=search_path) or unavailable(f"{name} was not found. Install {package}.")


def import_client(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        unavailable(f"{name} cannot be imported ({error}). Install the extra 'all'.")


class ServerProcess:
    """A child process and its folder, for the length of a `with`. It keeps its port across a restart."""

    ready_text: str
    stop_signal = signal.SIGTERM
    account = None
    host = HOST

    def prepare(self):
        """Write what the server needs into its folder."""

    def command(self):
        raise NotImplementedError

    def __enter__(self):
        # Not pytest's tmp_path, which another account cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="absa-bridge-test-"))
        self.port = free_port()
        self._process = None
        try:
            self.prepare()
            self._start_on_any_port()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        if self._process is not None:
            return
        log = self.folder / "server.log"
        with log.open("w") as output:
            self._process = self.spawn(self.command(), output)
        # Its own word, since something else may be answering on the port.
        deadline = time.monotonic() + SECONDS_TO_START_OR_STOP
        while self.ready_text not in log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.01)

    def stop(self):
        if self._process is None:
            return
        self._process.send_signal(self.stop_signal)
        try:
            self._process.wait(SECONDS_TO_START_OR_STOP)
        finally:
            self._process.kill()
            self._process = None

    def spawn(self, command, output):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            user=self.account,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _start_on_any_port(self):
        try:
            self.start()
        except RuntimeError as error:
            if "Address already in use" not in str(error):
                raise
            # Another worker took the port after we found it free.
            self.port = free_port()
            self._start_on_any_port()


class OpenSshServer(ServerProcess):
    """Serves this machine's own paths over SFTP. `options` are sshd_config keywords that replace ours."""

    ready_text = "Server listening on"

    def __init__(self, *, host_key_types=("ed25519",), **options):
        self._sshd = find_program("sshd", "openssh-server", ["/usr/sbin"])
        self._host_key_types = host_key_types
        self._options = options
        self.user = getpass.getuser()

    def __enter__(self):
        super().__enter__()
        self.known_hosts = self.folder / "known_hosts"
        self.known_hosts.write_text("".join(map(self.known_hosts_line, self._host_key_types)))
        return self

    def known_hosts_line(self, key_type):
        return f"[{self.host}]:{self.port} " + (self.folder / f"host_{key_type}.pub").read_text()

    def prepare(self):
        if os.geteuid() == 0:
            # As root, sshd insists on this empty folder, which only its system service would make.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        for key_type in self._host_key_types:
            make_key(self.folder / f"host_{key_type}", key_type)
        self.authorized_keys = self.folder / "authorized_keys"
        self.key_file = make_key(self.folder / "client_key")
        self.authorize(self.key_file)

    def authorize(self, key_file):
        with self.authorized_keys.open("a") as keys:
            keys.write(Path(f"{key_file}.pub").read_text())

    def command(self):
        options = {
            "ListenAddress": f"{self.host}:{self.port}",
            "AuthorizedKeysFile": self.authorized_keys,
            "AuthenticationMethods": "publickey",
            # Without PAM, sshd refuses a root whose password is locked. Only root can use PAM.
            "UsePAM": "yes" if os.geteuid() == 0 else "no",
            "PidFile": "none",
            "StrictModes": "no",
            "DisableForwarding": "yes",
            "PermitUserRC": "no",
            "Subsystem": "sftp internal-sftp",
        } | self._options
        lines = [f"{keyword} {value}\n" for keyword, value in options.items()]
        lines += [f"HostKey {self.folder}/host_{key_type}\n" for key_type in self._host_key_types]
        config = self.folder / "sshd_config"
        config.write_text("".join(lines))
        return [self._sshd, "-D", "-e", "-f", config]


def make_key(path, key_type="ed25519", passphrase="", *arguments):
    keygen = find_program("ssh-keygen", "openssh-client")
    subprocess.run([keygen, "-q", "-t", key_type, "-N", passphrase, "-f", path, *arguments], check=True)
    return path


class PostgresServer(ServerProcess):
    """`with PostgresServer() as server:` gives a test a server of its own to `stop()` and `start()`."""

    ready_text = "ready to accept connections"
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def __init__(self):
        self._psycopg = import_client("psycopg")
        debian_folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(find_program("initdb", "postgresql", debian_folders)).resolve().parent
        if os.geteuid() == 0:
            self.account = "postgres"  # It refuses to run as root.

    def prepare(self):
        if self.account:
            shutil.chown(self.folder, self.account)
        arguments = ["-D", "data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        initdb = self.spawn([self._programs / "initdb", *arguments], subprocess.PIPE)
        output, _ = initdb.communicate()
        if initdb.returncode:
            raise RuntimeError(f"initdb failed:\n{output}")

    def command(self):
        no_unix_socket = ["-k", ""]
        no_fsync = "-F"
        address = ["-h", self.host, "-p", self.port]
        return [self._programs / "postgres", "-D", "data", *address, *no_unix_socket, no_fsync]

    def create_database(self, template="template1"):
        """Return the URL of a new database, which is empty unless it copies another."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url(name)

    def create_ledger(self):
        """Return the URL of a new database that has the ledger's tables."""
        url = self.create_database(self._template)
        self._execute(new_identity(), url)
        return url

    @cached_property
    def _template(self):
        url = self.create_database()
        migrate(url)
        return url.rpartition("/")[2]

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def dump(self, url, path):
        subprocess.run([self._programs / "pg_dump", "--format=custom", "--file", path, url], check=True)

    def restore(self, url, path):
        subprocess.run([self._programs / "pg_restore", "--dbname", url, path], check=True)

    def _execute(self, statement, url=None):
        with self._psycopg.connect(url or self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, database):
        return f"postgresql://postgres@{self.host}:{self.port}/{database}"


class RedisServer(ServerProcess):
    ready_text = "Ready to accept connections"

    def __init__(self):
        import_client("redis")
        self._program = find_program("redis-server", "redis-server")

    @property
    def url(self):
        return f"redis://{self.host}:{self.port}/0"

    def command(self):
        return [self._program, "--bind", self.host, "--port", self.port, "--save", ""]


@pytest.fixture
def openssh():
    with OpenSshServer() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    url = postgres_server.create_database()
    yield url
    postgres_server.start()  # In case the test left it stopped.
    postgres_server.drop_database(url)


@pytest.fixture
def postgres_ledger(postgres_server):
    url = postgres_server.create_ledger()
    yield url
    postgres_server.start()
    postgres_server.drop_database(url)


@pytest.fixture
def redis_url():
    with RedisServer() as server:
        yield server.url
