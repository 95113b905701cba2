"""Stand-ins for OpenG2P's mapper and its reference bank, over HTTP on loopback.

    with Mapper() as mapper, ReferenceBank(balance=Decimal(1000)) as bank:
        mapper.addresses["B1"] = bank_account("62000000001", "250655")
        bank.pay.faults.append(Drop())    # the next payment is made, and its answer is lost
        ...
        assert len(bank.payments) == 1

Like the real bank, this one acts on every call, and cannot tell a repeat.
"""

import json
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date
from decimal import Decimal
from typing import Any, Self
from urllib.parse import parse_qsl

from jwt import PyJWS, PyJWTError
from jwt.utils import base64url_encode

from absa_bridge.simulator.http_server import JsonServer, Reply, Request
from absa_bridge.simulator.mt940_statements import Booking, Statements

Json = dict[str, Any]


def bank_account(account_number: str, branch_code: str, *, phone: str = "", email: str = "") -> str:
    return _address(account_number, branch_code, "ABSA", phone, email, "BANK_ACCOUNT")


def mobile_wallet(phone: str) -> str:
    return _address("", "", "", phone, "", "MOBILE_WALLET")


def _address(account: str, branch: str, bank: str, phone: str, email: str, kind: str) -> str:
    return (
        f"account_number:{account}.branch_code:{branch}.bank_code:{bank}.mobile_number:{phone}"
        f".email_address:{email}.fa_type:{kind}"
    )


class TokenServer(JsonServer):
    """Gives one client a new token for each request, as Keycloak does."""

    def __init__(self, client_id: str, client_secret: str) -> None:
        super().__init__(self._grant)
        self.form = {
            "grant_type": "client_credentials",
            "client_id": client_id,
            "client_secret": client_secret,
        }
        self.live: set[str] = set()

    def _grant(self, request: Request) -> Reply:
        if not self.form.items() <= dict(parse_qsl(request.body.decode())).items():
            return Reply(401, {"error": "unauthorized_client", "error_description": "Invalid credentials"})
        self.live.add(token := secrets.token_urlsafe())
        return Reply(
            200, {"access_token": token, "expires_in": 300, "token_type": "Bearer", "scope": "email"}
        )


class Mapper(JsonServer):
    """SPAR 1.0, or with a `public_key` 1.1, or 2. Answers in reverse, since the order need not be kept."""

    def __init__(self, *, token: str | None = None) -> None:
        super().__init__(self._resolve)
        self.token = token
        self.tokens: TokenServer | None = None
        self.version = 1
        self.public_key: bytes | None = None
        """The caller's, as PEM."""
        self.addresses: dict[str, str | Json] = {}
        """By beneficiary id. Version 2 has objects."""
        self.limit: int | None = None
        """The most ids that it takes in one call."""
        self.tamper: Callable[[list[Json]], list[Json]] = lambda entries: entries
        """Changes an answer's entries before they go."""

    @property
    def resolve_url(self) -> str:
        return f"{self.url}/mapper/sync/resolve"

    def _resolve(self, request: Request) -> Reply:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if (self.token and token != self.token) or (self.tokens and token not in self.tokens.live):
            return Reply(401, {"detail": "Not authenticated"})
        if ("request_header" if self.version == 2 else "header") not in request.json():
            return Reply(
                400, {"errors": [{"code": "G2P-REQ-102", "message": "Invalid Input. Field required"}]}
            )
        return self._resolve_2(request) if self.version == 2 else self._resolve_1(request)

    def _resolve_1(self, request: Request) -> Reply:
        if self.public_key and "signature" not in request.headers:
            return Reply(500, {"errors": [{"code": "G2P-REQ-100", "message": "Unknown Error."}]})
        body = request.json()
        message, count = body["message"], body["header"]["total_count"]
        fault = None
        if not self._is_signed(request, json.dumps(body, separators=(",", ":"))):
            fault = "rjct.jwt.invalid"
        elif count != len(message["resolve_request"]):
            fault = "rjct.total_count.invalid"
        elif self.limit is not None and count > self.limit:
            fault = "rjct.total_count.limit_exceeded"
        header = {
            "status": "rjct" if fault else "succ",
            "status_reason_code": fault,
            "status_reason_message": fault,
        }
        return Reply(200, {"header": header, "message": {} if fault else self._answer(message)})

    def _resolve_2(self, request: Request) -> Reply:
        body = request.json()
        written = json.dumps(body, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
        is_signed = self._is_signed(request, written)
        header = {
            "request_id": body["request_header"]["request_id"],
            "response_status": "SUCCESS" if is_signed else "ERROR",
            "response_error_code": None if is_signed else "rjct.request.validation",
            "response_error_message": None if is_signed else "Invalid signature",
        }
        message = body["request_body"]["request_payload"]
        payload = self._answer(message if is_signed else message | {"resolve_request": []})
        return Reply(200, {"response_header": header, "response_body": {"response_payload": payload}})

    def _is_signed(self, request: Request, written: str) -> bool:
        if self.public_key is None:
            return True
        payload = base64url_encode(written.encode()).decode()
        whole = request.headers.get("signature", "").replace("..", f".{payload}.")
        try:
            PyJWS().decode(whole, self.public_key, ["RS256", "PS256", "ES256", "EdDSA"])
        except PyJWTError:
            return False
        return True

    def _answer(self, message: Json) -> Json:
        entries = self.tamper([self._entry(one) for one in reversed(message["resolve_request"])])
        return {"transaction_id": message["transaction_id"], "resolve_response": entries}

    def _entry(self, asked: Json) -> Json:
        fa = self.addresses.get(asked["id"])
        found, no_fa = ("succ.id.active", None) if self.version == 2 else (None, "")
        return {
            "reference_id": asked["reference_id"],
            "id": asked["id"] if fa else None,
            "fa": fa if fa and asked["scope"] == "details" else no_fa,
            "status": "succ",
            "status_reason_code": found if fa else "succ.fa.not_linked_to_id",
            "status_reason_message": None if fa else "ID doesn't exist, please link first",
            "account_provider_info": None,
            "additional_info": None,
        }


def _booking(mark: str, payment: Json, text: str) -> Booking:
    return Booking(mark, Decimal(payment["payment_amount"]), payment["payment_reference_number"], text)


class ReferenceBank:
    """One account. Each of the three calls has a server of its own, so that each has its own faults."""

    def __init__(self, account_number: str = "9000001", currency: str = "ZAR", *, balance: Decimal) -> None:
        self.account = (account_number, currency)
        self.available = balance
        self.blocks: dict[str, Decimal] = {}
        """What is left of each block that it ever made, by reference."""
        self.payments: list[Json] = []
        """Every payment that it made, as it was asked for."""
        self.statements = Statements(account_number, currency, balance)
        self.check, self.block, self.pay = map(JsonServer, (self._check, self._block, self._pay))
        self._servers = ExitStack()

    def __enter__(self) -> Self:
        for server in (self.check, self.block, self.pay):
            self._servers.enter_context(server)
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    def program(self) -> dict[str, str]:
        """The settings of a programme that it sponsors."""
        return {
            "connector": "openg2p",
            "account_number": self.account[0],
            "currency": self.account[1],
            "check_url": f"{self.check.url}/check_funds",
            "block_url": f"{self.block.url}/block_funds",
            "pay_url": f"{self.pay.url}/initiate_payment",
        }

    def reverse(self, id: str, reason: str = "ACCOUNT CLOSED") -> None:
        """The payment with this reference comes back."""
        payment = next(one for one in self.payments if one["payment_reference_number"] == id)
        self.available += payment["payment_amount"]
        self.statements.booked.append(_booking("RD", payment, reason))

    def mt940(self, day: date) -> bytes:
        """The next statement, with all that was paid or reversed since the last."""
        return self.statements.write(day)

    def _check(self, request: Request) -> Reply:
        asked = request.json(parse_float=Decimal)
        is_ours = (asked["account_number"], asked["account_currency"]) == self.account
        has_funds = is_ours and asked["total_funds_needed"] <= self.available
        return Reply(200, {"status": "success" if has_funds else "failed"})

    def _block(self, request: Request) -> Reply:
        asked = request.json(parse_float=Decimal)
        if (asked["account_number"], asked["currency"]) != self.account:
            return Reply(200, {"status": "failed", "error_code": "ACCOUNT_NOT_FOUND"})
        if asked["amount"] > self.available:
            return Reply(200, {"status": "failed", "error_code": "INSUFFICIENT_FUNDS"})
        reference = f"BLOCK-{len(self.blocks) + 1}"
        self.available -= asked["amount"]
        self.blocks[reference] = asked["amount"]
        return Reply(200, {"status": "success", "block_reference_no": reference})

    def _pay(self, request: Request) -> Reply:
        """All of the list, or none."""
        asked = request.json(parse_float=Decimal)
        left = dict(self.blocks)
        for payment in asked:
            reference = payment["funds_blocked_reference_number"]
            is_ours = (payment["remitting_account"], payment["remitting_account_currency"]) == self.account
            if not is_ours or payment["payment_amount"] > left.get(reference, 0):
                return Reply(200, {"status": "failed", "error_message": "The block does not cover it"})
            left[reference] -= payment["payment_amount"]
        self.blocks |= left
        self.payments += asked
        self.statements.booked += [_booking("D", one, one["beneficiary_name"]) for one in asked]
        return Reply(200, {"status": "success"})
