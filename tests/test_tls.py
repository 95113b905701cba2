"""Client certificates for banks' APIs, and the certificate of Celery's Redis."""

import ssl
import subprocess
from contextlib import contextmanager
from decimal import Decimal

import pytest

from absa_bridge.simulator.openg2p import Mapper, ReferenceBank
from tests.envelopes.helpers import Scheme
from tests.payouts.helpers import open_desk
from tests.support.servers import HOST, RedisServer, find_program, import_client


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Each certificate is its own authority. Only the client's key has a passphrase."""
    folder = tmp_path_factory.mktemp("tls")
    command = [find_program("openssl", "openssl"), "req", "-x509", "-newkey", "ed25519"]
    for name, host, lock in [
        ("server", f"IP:{HOST}", "-nodes"),
        ("misnamed", "DNS:other.invalid", "-nodes"),
        ("client", "DNS:client.invalid", "-passout=pass:open sesame"),
    ]:
        files = ["-out", f"{name}.pem", "-keyout", f"{name}.key"]
        names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={host}"]
        subprocess.run([*command, *files, *names, lock], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def tls(keys, monkeypatch):
    """Our settings, while every simulated server wants TLS and our certificate."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=keys / "client.pem")
    context.load_cert_chain(keys / "server.pem", keys / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED

    def accept(listener):
        connection, address = listener.socket.accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr("socketserver.TCPServer.get_request", accept)
    monkeypatch.setattr("absa_bridge.payouts.bank_calls.PAUSES", (0, 0))
    monkeypatch.setenv("KEY_PASSPHRASE", "open sesame")
    files = {"cert_file": "client.pem", "key_file": "client.key", "ca_file": "server.pem"}
    return {name: str(keys / file) for name, file in files.items()} | {"passphrase_env": "KEY_PASSPHRASE"}


def secured(settings, tls):
    urls = {name: url.replace("http:", "https:") for name, url in settings.items() if name.endswith("url")}
    settings.update(urls, tls=tls)


@contextmanager
def payouts_with(office, monkeypatch, tls):
    with open_desk(office, monkeypatch) as desk:
        secured(office.settings["payouts"], tls)
        desk.queue("A")
        office("payouts", "run", exit=(0, 1, 3))
        yield desk


def test_a_payout_goes_with_our_certificate(sqlite_office, monkeypatch, tls):
    with payouts_with(sqlite_office, monkeypatch, tls) as desk:
        assert (desk.paid(), desk.statuses()) == (["A"], {"A": "sent"})


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"ca_file": None}, "TLS failed"),
        ({"passphrase_env": None}, "its passphrase"),
        ({"passphrase_env": "NOT_SET"}, "NOT_SET, which is not set"),
        ({"key_file": "missing.key"}, "No such file"),
    ],
)
def test_with_wrong_certificates_a_payout_is_known_not_to_have_gone(
    sqlite_office, monkeypatch, tls, change, complaint
):
    with payouts_with(sqlite_office, monkeypatch, tls | change) as desk:
        payout = desk.payouts()["A"]
        assert (desk.paid(), payout["unanswered"]) == ([], False)
        assert complaint in payout["last_error"]


def test_without_our_certificate_the_bank_takes_nothing(sqlite_office, monkeypatch, tls):
    with payouts_with(sqlite_office, monkeypatch, {"ca_file": tls["ca_file"]}) as desk:
        assert (desk.paid(), desk.statuses()) == ([], {"A": "pending"})


def test_the_mapper_and_a_programmes_bank_get_our_certificate(sqlite_office, tls):
    with Mapper() as mapper, ReferenceBank(balance=Decimal(1000)) as sponsor:
        scheme = Scheme(sqlite_office, mapper, sponsor)
        secured(scheme.settings["mapper"], tls)
        secured(scheme.programs["PENSION"], tls)
        scheme.envelope("E1", "D1", program="PENSION")
        scheme.run_hourly()
        assert scheme.sponsor_paid() == ["D1"]


class TlsRedis(RedisServer):
    def __init__(self, certificate):
        super().__init__()
        self.files = ["--tls-cert-file", certificate, "--tls-key-file", certificate.with_suffix(".key")]

    def command(self):
        ports = ["--port", 0, "--tls-port", self.port]
        return [*super().command(), *ports, "--tls-auth-clients", "no", *self.files]


@pytest.mark.parametrize("source", ["settings", "variable"])
@pytest.mark.parametrize(
    ("certificate", "trusted_by", "complaint"),
    [
        ("server", "url", None),
        ("server", "system", None),
        ("server", None, "self.signed"),
        ("misnamed", "url", "mismatch"),
        ("misnamed", "system", "mismatch"),
    ],
)
def test_redis_must_have_a_trusted_certificate_in_its_own_name(
    sqlite_office, keys, monkeypatch, source, certificate, trusted_by, complaint
):
    import_client("celery")
    from absa_bridge.jobs.celery_app import make_app

    path = keys / f"{certificate}.pem"
    if trusted_by == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
    with TlsRedis(path) as redis:
        url = redis.url.replace("redis:", "rediss:") + (
            f"?ssl_ca_certs={path}" if trusted_by == "url" else ""
        )
        sqlite_office.settings["celery"] = {"broker_url": url if source == "settings" else "memory://"}
        if source == "variable":
            monkeypatch.setenv("CELERY_BROKER_URL", url)
        with make_app(sqlite_office.bridge().settings).connection_for_write() as connection:
            if complaint:
                with pytest.raises(Exception, match=complaint):
                    connection.ensure_connection(max_retries=0)
            else:
                assert connection.default_channel.client.ping()
