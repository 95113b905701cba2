"""The two companies, their settings, and the people whom they pay. All are made up."""

import random
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from absa_bridge.actors import Role

USERS = {
    "thandi": Role.CLERK,
    "pieter": Role.APPROVER,
    "sipho": Role.OPERATOR,
    "aisha": Role.VIEWER,
    "lerato": Role.ADMIN,
}
OWN_BRANCH = "632005"
PAYOUTS_KEY_VARIABLE = "DEMO_PAYOUTS_KEY"

FIRST_NAMES = (
    "Anele Ayanda Bongani Busisiwe Charl Dineo Elna Farouk Fatima Gugu Hendrik Ilse Jabu Kabelo Karabo "
    "Lindiwe Marike Mpho Naledi Nomsa Priya Refilwe Riaan Sanjay Tebogo Themba Wian Yusuf Zanele Zoë"
)
SURNAMES = (
    "Adams, Botha, Cele, Daniels, Dlamini, du Plessis, Govender, Jacobs, Khumalo, Mahlangu, Mokoena, "
    "Molefe, Naidoo, Ndlovu, Nel, Nkosi, O’Brien, Petersen, Pillay, Radebe, Sithole, van der Merwe, Zulu"
)
# A bank's branch code, and the first and last of its account numbers.
BANKS = (
    ("250655", 62_100_000_000, 62_999_999_999),
    ("632005", 4_050_000_000, 4_099_999_999),
    ("470010", 1_300_000_000, 1_699_999_999),
    ("198765", 1_010_000_000, 1_199_999_999),
    ("051001", 10_010_000_000, 10_199_999_999),
)


class Party(NamedTuple):
    code: str
    name: str
    branch_code: str
    account_number: str
    cents: int
    """What they usually get or pay."""


class Company(NamedTuple):
    profile: str
    name: str
    short_name: str
    client_code: str
    accounts: dict[str, tuple[str, int]]
    """The number of each, and its balance in rand when the month starts."""
    collects_into: str
    staff: list[Party]
    suppliers: list[Party]
    customers: list[Party]

    def account(self, name: str = "operating") -> str:
        return self.accounts[name][0]


_chance = random.Random(1)
_names = [f"{first} {last}" for first, last in product(FIRST_NAMES.split(), SURNAMES.split(", "))]
_chance.shuffle(_names)


def _parties(prefix: str, names: list[str], least: int, most: int, step: int) -> Iterator[Party]:
    for number, name in enumerate(names, 101):
        branch, first, last = _chance.choice(BANKS)
        cents = _chance.randrange(least * 100, most * 100, step)
        yield Party(f"{prefix}{number}", name, branch, str(_chance.randint(first, last)), cents)


def _people(prefix: str, count: int, least: int, most: int, step: int = 5) -> list[Party]:
    return list(_parties(prefix, [_names.pop() for _ in range(count)], least, most, step))


def _firms(names: str) -> list[Party]:
    return list(_parties("S", names.split(", "), 1_500, 14_000, 1))


KAROO = Company(
    "karoo",
    "Karoo Rentals (Pty) Ltd",
    "KAROO RENT",
    "07001",
    {"operating": ("4034186661", 1_190_000), "trust": ("4034186688", 215_000)},
    "trust",
    staff=_people("E", 15, 9_000, 34_000),
    suppliers=_firms(
        "Swartberg Plumbing CC, Groot Karoo Paint & Hardware, Nuweveld Security, Gamka Garden Services, "
        "Beaufort Electrical, Meiringspoort Glass, Kamdebo Cleaning, Prince Albert Locksmiths"
    ),
    customers=_people("T", 64, 5_200, 13_500, 5_000),
)
OUTENIQUA = Company(
    "outeniqua",
    "Outeniqua Fibre (Pty) Ltd",
    "OUTENIQUA",
    "07002",
    {"operating": ("4078820315", 1_040_000), "bursaries": ("4078820323", 120_000)},
    "operating",
    staff=_people("E", 24, 12_000, 41_000),
    suppliers=_firms(
        "Kaaimans Civils, Touw River Trenching, Garden Route Fleet Hire, Wilderness Cable Supplies, "
        "Montagu Pass Towers, Sedgefield Office Park"
    ),
    customers=_people("C", 360, 499, 1_400, 10_000),
)
COMPANIES = (KAROO, OUTENIQUA)
OWNERS = _people("O", 18, 14_000, 42_000)
STUDENTS = _people("B", 12, 2_500, 4_500, 25_000)


def settings(mapper_url: str, payouts_url: str) -> dict[str, Any]:
    bursaries = {"connector": "absa", "profile": OUTENIQUA.profile, "account": "bursaries"}
    return {
        "rehearsal": True,
        "profiles": {one.profile: _profile(one) for one in COMPANIES},
        "approvals": [{"above": 0, "approvers": 1}],
        "rand_per": {"EUR": 21, "GBP": 24},
        "forecast": {"warn_of_shortfall": True},
        "import": {"layouts": {name: layout for one in COMPANIES for name, layout in _layouts(one).items()}},
        "envelopes": {"every": "5s", "mapper": {"url": mapper_url}, "programs": {"BURSARY": bursaries}},
        "payouts": {"base_url": payouts_url, "api_key_env": PAYOUTS_KEY_VARIABLE},
    }


def _profile(company: Company) -> dict[str, Any]:
    folder, code = f"bank/{company.profile}", company.client_code[-1]
    return {
        "client_code": company.client_code,
        "client_name": company.name.upper(),
        "short_name": company.short_name,
        "mode": "live",
        "transport": {"kind": "folder", "outbox": f"{folder}/in", "inbox": f"{folder}/out"},
        "accounts": {
            name: {"branch_code": OWN_BRANCH, "account_number": company.account(name)}
            for name in company.accounts
        },
        "services": {
            "eft": {"user_code": f"K{code}01", "account": "operating", "hours": {"weekday": "06:00-16:00"}},
            "debit_order": {
                "user_code": f"K{code}02",
                "account": company.collects_into,
                "hours": {"weekday": "06:00-14:00"},
            },
            "verification": {"hours": {"weekday": "06:00-18:00"}},
        },
    }


def _layouts(company: Company) -> dict[str, Any]:
    start = company.profile[0].upper()
    account = {"kind": "eft", "branch_code": "{Branch Code}", "account_number": "{Acc No}"}
    payroll = {
        "id": start + "-PAY-{period}-{Emp Code}",
        "payee": "{Emp Code}",
        "account_name": "{Employee Name}",
        "amount": "{Nett Pay}",
        "reference": "SALARY {period}",
    }
    creditors = {
        "id": start + "-{Supplier Code}-{Invoice}",
        "payee": "{Supplier Code}",
        "account_name": "{Supplier}",
        "amount": "{Amount Due}",
        "reference": "INV {Invoice}",
    }
    return {
        f"{company.profile}-{name}": {"profile": company.profile, "columns": columns | account}
        for name, columns in (("creditors", creditors), ("payroll", payroll))
    }
