"""The simulated bank's NotifyMe files, in the form of 2012."""

import secrets
from collections.abc import Mapping
from datetime import datetime
from xml.sax.saxutils import escape

from absa_bridge.money import decimal
from absa_bridge.simulator.state import Client, Notice, State, plain

_WIDTH = 1000


def add_notice(state: State, own_account: str, amount_cents: int, reference: str, cleared: bool) -> None:
    """Of a movement that was just booked. As at the bank, the numbers skip where others are left out."""
    account = state.account(own_account)
    balance = account.stated_cents + sum(one.amount_cents for one in account.movements)
    account.event += 1 if account.notified_cents + amount_cents == balance else 2
    account.notified_cents = balance
    state.notices.append(Notice(plain(own_account), account.event, amount_cents, balance, reference, cleared))


def notify_me(client: Client, number: int, now: datetime, notices: list[Notice]) -> bytes:
    header = {
        "SEQUENCE-NO": number,
        "CREATION-DATE": f"{now:%Y%m%d}",
        "CREATION-TIME": f"{now:%H%M%S}00",
        "CLIENT-ID": f"NMB{client.code}",
        "CLIENT-ACN": notices[0].account if notices else "",
        "SNAME": client.name,
    }
    trailer = {
        "TOTAL-CR": _amount(sum(max(one.amount_cents, 0) for one in notices)),
        "TOTAL-DT": _amount(sum(min(one.amount_cents, 0) for one in notices)),
        "TOTAL-RECS": f"{len(notices):13}",
        "CHECK-SUM": secrets.token_hex(16).upper(),
    }
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<ns0:TransactionRequest xmlns:ns0="http://ABSA.DTM.NMB">',
        _element("NOTIF-HEADER", header),
        "<DETAILS>",
        *(_transaction(one, now) for one in notices),
        "</DETAILS>",
        _element("NOTIF-TRAILER", trailer),
        "</ns0:TransactionRequest>",
    ]
    return "".join(f"{line:{_WIDTH}}\n" for line in lines).encode()


def _transaction(one: Notice, now: datetime) -> str:
    values = {
        "TRG-ACC": one.account.zfill(16),
        "EVENT-NO": f"{one.event:09}",
        "CLREF": one.reference,
        "CURR": "ZAR",
        "AMT": _amount(one.amount_cents),
        "ACC-BAL": _amount(one.balance_cents) + ("-" if one.balance_cents < 0 else "+"),
        "TRAN-TYPE": "D" if one.amount_cents < 0 else "C",
        "PDATE": f"{now:%Y%m%d}",
        "PTIME": f"{now:%H%M%S}00",
        "CLR-PAYM-IND": "N" if one.cleared else "Y",
        "PAYM-DESC": "ACB CREDIT" if one.cleared else "CHEQUE DEPOSIT",
        "CHECKSUM": secrets.token_hex(16).upper(),
    }
    return _element("TRANSACTION", values)


def _amount(cents: int) -> str:
    return decimal(abs(cents)).rjust(18)


def _element(name: str, values: Mapping[str, object]) -> str:
    inner = "".join(f"<{key}>{escape(str(value))}</{key}>" for key, value in values.items())
    return f"<{name}>{inner}</{name}>"
