"""Against OpenG2P's own software, which spar.sh installs. Keycloak and the key manager are stand-ins."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256

from absa_bridge.simulator.http_server import JsonServer, Reply
from absa_bridge.simulator.openg2p import TokenServer, bank_account
from tests.envelopes.helpers import disbursement, scheme_of
from tests.envelopes.pbms import envelope, pbms_of, signed
from tests.support.servers import ServerProcess
from tests.support.signing_keys import key_of, public_pem, sign_mapper_calls

HERE = Path(__file__).parent
KEYS = {"PARTNER_ABSA_BRIDGE": "bridge", "PARTNER_OPENG2P_PBMS": "pbms"}
ADDRESSES = {
    "B-D1": bank_account("4047123456", "632005", email="a.naidoo@example.org"),
    "Zoë": "account_number:62000000001.branch_name:Sandton.branch_code:250655.bank_name:FNB.bank_code:FNB"
    ".fa_type:BANK_ACCOUNT",
    "B-D3": "mobile_number:+27820000001.wallet_provider_name:MoMo.wallet_provider_code:MTN"
    ".fa_type:MOBILE_WALLET",
}


def python_of(version):
    return Path(os.environ["SPAR_ENVIRONMENTS"], version, "bin", "python")


def verify(request):
    """The key manager's part: RS256 over the bytes that OpenG2P's code made, with no JWS library."""
    asked = request.json()["request"]
    signed, _, signature = asked["jwtSignatureData"].rpartition(".")
    key = key_of(KEYS[asked["referenceId"]]).public_key()
    try:
        key.verify(base64.urlsafe_b64decode(signature + "=="), signed.encode(), PKCS1v15(), SHA256())
    except InvalidSignature:
        return Reply(200, {"response": {"signatureValid": False}})
    return Reply(200, {"response": {"signatureValid": True}})


class Spar(ServerProcess):
    ready_text = "Uvicorn running"

    def __init__(self, version, settings):
        self.version, self.settings = version, settings

    def command(self):
        variables = [f"SPAR_MAPPER_{name}={value}" for name, value in self.settings.items()]
        return ["env", *variables, python_of(self.version), HERE / "serve.py", self.port]


@contextmanager
def running(version, database):
    with JsonServer(verify) as key_manager, TokenServer("spar-mapper", "secret") as keycloak:
        settings = {
            "DB_DATASOURCE": database.replace("postgresql:", "postgresql+asyncpg:"),
            "OAUTH_TOKEN_URL": keycloak.url,
            "OAUTH_CLIENT_SECRET": "secret",
            "JWT_VERIFY_URL": key_manager.url,
        }
        with Spar(version, settings) as spar:
            with psycopg.connect(database) as conn:
                conn.cursor().executemany(
                    "INSERT INTO id_fa_mappings (id_value, fa_value, active, created_at) "
                    "VALUES (%s, %s, true, now())",
                    ADDRESSES.items(),
                )
            yield f"http://{spar.host}:{spar.port}/sync/resolve"


@pytest.fixture(scope="module", params=["1.0.0", "1.1.0"])
def spar(request, postgres_server):
    with running(request.param, postgres_server.create_database()) as url:
        yield request.param, url


@pytest.fixture
def scheme(sqlite_office):
    with scheme_of(sqlite_office) as scheme:
        yield scheme


def four(prefix):
    people = [*ADDRESSES, "B-UNKNOWN"]
    return [disbursement(f"{prefix}{n}", beneficiary_id=id) for n, id in enumerate(people, 1)]


def test_an_envelope_is_paid_through_each_connector(spar, scheme):
    scheme.settings["mapper"]["url"] = spar[1]
    if spar[0] == "1.1.0":
        sign_mapper_calls(scheme, key_of("bridge"))
    scheme.fund(400)
    scheme.envelope("E1", *four("G"))
    scheme.envelope("E2", *four("P"), program="PENSION")
    scheme.office.exchange()
    accounts = ["4047123456", "62000000001"]
    assert [one.account_number for one in scheme.office.bank.paid] == accounts
    assert [one["beneficiary_account"] for one in scheme.sponsor.payments] == [*accounts, ""]
    assert scheme.sponsor.payments[2]["beneficiary_mobile_wallet_provider"] == "MTN"
    assert "succ.fa.not_linked_to_id" in scheme.show("E2")["disbursements"][3]["reason"]
    assert not scheme.mapper.requests


def gist(answer):
    """All that the bridge reads of an answer."""
    body = answer.json()
    if "errors" in body:
        return answer.status_code, body["errors"][0]["code"]
    keys = ("reference_id", "id", "fa", "status", "status_reason_code")
    entries = sorted([one[key] for key in keys] for one in body["message"].get("resolve_response", []))
    return answer.status_code, body["header"]["status"], body["header"]["status_reason_code"], entries


@pytest.mark.parametrize("signer", ["bridge", "stranger", None])
def test_the_simulator_answers_as_the_real_one(spar, scheme, signer):
    if spar[0] == "1.1.0":
        scheme.mapper.public_key = public_pem(key_of("bridge"))
    if signer:
        sign_mapper_calls(scheme, key_of(signer))
    scheme.mapper.addresses |= ADDRESSES | {"B-UNKNOWN": ""}
    scheme.envelope("E1", *four("G"))
    scheme.office("run")
    (sent,) = scheme.mapper.requests
    headers = {name: sent.headers[name] for name in ("signature", "content-type") if name in sent.headers}
    real, simulated = (
        gist(httpx.post(url, content=sent.body, headers=headers, trust_env=False))
        for url in (spar[1], scheme.mapper.resolve_url)
    )
    assert real == simulated


def validated(**call):
    with JsonServer(verify) as key_manager:
        command = [python_of("1.1.0"), HERE / "validate.py", key_manager.url]
        done = subprocess.run(command, input=json.dumps(call), text=True, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("signer", ["bridge", "stranger"])
def test_openg2ps_validator_takes_our_version_2_call_only_with_our_key(scheme, signer):
    scheme.mapper.version = scheme.settings["mapper"]["version"] = 2
    sign_mapper_calls(scheme, key_of(signer))
    scheme.envelope("E1", *four("G"))
    scheme.office("run")
    (sent,) = scheme.mapper.requests
    assert validated(request=sent.body.decode(), signature=sent.headers["signature"]) is (signer == "bridge")


def test_the_partner_api_takes_what_openg2ps_validator_takes_and_answers_in_its_wrapper(scheme):
    with pbms_of(scheme) as pbms:
        for signer, is_good in (("pbms", True), ("stranger", False)):
            call = signed([envelope("E1", 0.1, 0.2)], signer=signer)
            answer = pbms.send("create_disbursement_envelopes", call)
            theirs = validated(
                request=call["content"], signature=call["headers"]["Signature"], answer=answer.text
            )
            assert (theirs, answer.code is None) == (is_good, is_good)
