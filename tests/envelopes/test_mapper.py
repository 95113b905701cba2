"""The mapper's versions, signatures, tokens and layouts. tests/outside/spar.sh tries the real one."""

import pytest

from absa_bridge.envelopes.financial_address import address_of
from absa_bridge.settings.envelopes import Mapper
from absa_bridge.simulator.http_server import Reply
from absa_bridge.simulator.openg2p import TokenServer, bank_account
from tests.envelopes.helpers import disbursement
from tests.support.signing_keys import MAKERS, key_of, public_pem, sign_mapper_calls

ACCOUNT = {"account_number": "62000000001", "branch_code": "250655"}
BANK = {"bank_code": "FNB", "fa_type": "BANK_ACCOUNT"}


def error_of(scheme):
    scheme.run_hourly()
    return scheme.show("E1")["batches"][0]["resolution"]["error"]


@pytest.mark.parametrize(
    ("fa", "parts"),
    [
        (
            bank_account(*ACCOUNT.values(), phone="+2782", email="a.b@example.org"),
            ACCOUNT
            | BANK
            | {"bank_code": "ABSA", "mobile_number": "+2782", "email_address": "a.b@example.org"},
        ),
        (
            "account_number:62000000001.branch_name:St. James.branch_code:250655.bank_name:F.N.B."
            ".bank_code:FNB.fa_type:BANK_ACCOUNT",
            ACCOUNT | BANK | {"branch_name": "St. James", "bank_name": "F.N.B."},
        ),
        ("fa_type:BANK.Bank_Code:FNB.branch_code:250655.account_number:62000000001", ACCOUNT | BANK),
        (
            "mobile_number:+2782.wallet_provider_name:.wallet_provider_code:MTN.fa_type:MOBILE_WALLET",
            {
                "mobile_number": "+2782",
                "wallet_provider_code": "MTN",
                "mobile_wallet_provider": "MTN",
                "fa_type": "MOBILE_WALLET",
            },
        ),
        ("account_number:1.branch_name:x.account_number:2.branch_code:250655", None),
        ("account_number:62000000001;branch_code:250655", None),
        ("62000000001@250655", None),
    ],
)
def test_an_address_is_read_in_any_order_and_no_value_swallows_a_key(fa, parts):
    assert address_of(Mapper(url="http://127.0.0.1/"), fa) == parts


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("algorithm", MAKERS)
def test_each_version_gets_the_signature_that_it_checks(sqlite_scheme, version, algorithm):
    scheme, key = sqlite_scheme, key_of("bridge", algorithm)
    scheme.mapper.version = scheme.settings["mapper"]["version"] = version
    scheme.mapper.public_key = public_pem(key)
    sign_mapper_calls(scheme, key)
    scheme.envelope("E1", disbursement("D1", beneficiary_id="Zoë"), program="PENSION")
    scheme.office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1"]


def test_a_missing_or_wrong_key_is_named_in_the_mappers_words(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.settings["attempts"], scheme.mapper.public_key = 9, public_pem(key_of("bridge"))
    scheme.envelope("E1", "D1")
    text = error_of(scheme)["text"]
    assert "G2P-REQ-100" in text
    assert "signing_key_file" in text
    sign_mapper_calls(scheme, key_of("stranger"))
    assert error_of(scheme)["code"] == "rjct.jwt.invalid"
    scheme.mapper.version = 2
    assert "G2P-REQ-102" in error_of(scheme)["text"]
    scheme.settings["mapper"]["version"] = 2
    assert "rjct.request.validation (Invalid signature)" in error_of(scheme)["text"]
    (scheme.office.folder / "signing.pem").write_bytes(scheme.mapper.public_key)
    assert "must hold a private key" in error_of(scheme)["text"]


def test_version_2_gives_an_object_whose_keys_a_deployment_chooses(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.mapper.version = 2
    scheme.settings["mapper"] |= {"version": 2, "fa_keys": {"account_number": "acct"}}
    scheme.mapper.addresses |= {
        "B-D1": {"acct": "4047123456", "branch_code": "632005", "fa_type": "BANK", "strategy_id": 2},
        "B-D2": {"strategy_id": 2},
        "B-D3": "",
    }
    scheme.fund(300)
    scheme.envelope("E1", "D1", "D2", "D3")
    scheme.office.exchange()
    assert [one.account_number for one in scheme.office.bank.paid] == ["4047123456"]
    assert scheme.statuses("E1") == {"D1": "accepted", "D2": "unpayable", "D3": "unpayable"}


def test_a_token_is_kept_until_it_fails_and_no_secret_is_quoted(sqlite_scheme, monkeypatch):
    scheme = sqlite_scheme
    with TokenServer("bridge", "s&me=1") as tokens:
        scheme.mapper.tokens = tokens
        client = {
            "token_url": tokens.url,
            "client_id": "bridge",
            "client_secret_env": "SECRET",
            "scope": "spar",
        }
        scheme.settings["mapper"] |= {"oauth": client, "batch_size": 1}
        scheme.envelope("E1", "D1", "D2", program="PENSION")
        monkeypatch.setenv("SECRET", "wrong")
        assert "Invalid credentials" in error_of(scheme)["text"]
        monkeypatch.setenv("SECRET", "s&me=1")
        tokens.faults.append(Reply(400, {"error": "invalid_client", "error_description": "Not s&me=1"}))
        assert "Not [secret]" in error_of(scheme)["text"]
        assert (error_of(scheme), len(tokens.live)) == (None, 1)
        tokens.live.clear()
        scheme.envelope("E2", "D3", program="PENSION")
        scheme.office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1", "D2", "D3"]
