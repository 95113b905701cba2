"""The month before the visit, played through the real operations. Days are business days, and today is 0."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path

from absa_bridge.actors import Role
from absa_bridge.commands.demo.console import exports
from absa_bridge.commands.demo.console.companies import (
    COMPANIES,
    KAROO,
    OUTENIQUA,
    OWNERS,
    STUDENTS,
    Company,
    Party,
)
from absa_bridge.commands.demo.console.site import Site
from absa_bridge.envelopes.intake import Declaration
from absa_bridge.errors import BridgeError
from absa_bridge.money import decimal
from absa_bridge.operations import approvals, envelopes, payouts
from absa_bridge.operations.imports import import_payments
from absa_bridge.operations.layouts import reading_options
from absa_bridge.operations.payments import change_payments
from absa_bridge.operations.verification import add_enquiries
from absa_bridge.payments.selection import Selection
from absa_bridge.verification.store import NewEnquiry

FIRST_DAY = -20
PAYDAY = 1
NO_FUNDS, CLOSED, DISPUTED = "002", "012", "030"

MOVED_SUPPLIER = KAROO.suppliers[2]._replace(branch_code="678910", account_number="51029384471")
NEW_SUPPLIER = Party("S109", "Seweweekspoort Roofing", "250655", "62840017733", 1_864_000)
NEW_EMPLOYEE = Party("E125", "Palesa Motaung", "470010", "1520964418", 2_185_000)


class Month:
    def __init__(self, site: Site, today: date) -> None:
        self.site, self.bridge, self.today = site, site.bridge, today
        self.karoo, self.outeniqua = (site.banks[one.profile] for one in COMPANIES)
        self.files = site.folder / "imported"
        site.clock.set(self.day(FIRST_DAY), "07:00")
        site.add_users()
        self.clerk, self.approver = site.sign_in(Role.CLERK), site.sign_in(Role.APPROVER)

    def day(self, number: int) -> date:
        day, step = self.today, timedelta(days=1 if number > 0 else -1)
        for _ in range(abs(number)):
            day += step
            while not self.bridge.calendar.is_business_day(day):
                day += step
        return day

    def play(self, on_progress: Callable[[float], None]) -> None:
        short = [(self.karoo, KAROO.customers[7]), (self.karoo, KAROO.customers[31])]
        short += [(self.outeniqua, one) for one in OUTENIQUA.customers[17::45]]
        for bank, one in short:
            bank.always_unpaid(one.account_number, NO_FUNDS)
        self.outeniqua.always_unpaid(OUTENIQUA.customers[290].account_number, CLOSED)
        for number in range(FIRST_DAY, 0):
            self.site.clock.set(self.day(number), "08:20")
            if self._morning(number):
                self._approve_and_send()
            self._evening(number)
            on_progress(1 - number / FIRST_DAY)
        # So that collecting again works.
        for bank, one in short:
            bank.clear_account(one.account_number)
        self._this_morning()

    def _morning(self, number: int) -> bool:
        """Whether anything came to be paid."""
        day = self.day(number)
        match number:
            case -19:
                for company in COMPANIES:
                    last_month = self.day(PAYDAY).replace(day=1) - timedelta(days=1)
                    self._payroll(company, company.staff, last_month, day)
            case -17 | -12 | -7 | -2:
                self._creditors(KAROO, KAROO.suppliers, number)
                self._creditors(OUTENIQUA, OUTENIQUA.suppliers, number)
            case -15:
                self._standard(KAROO, "rent", "debit_order", KAROO.customers, "RENT")
            case -14 | -9 | -4:
                customers = OUTENIQUA.customers[(number + 14) // 5 * 120 :][:120]
                self._standard(OUTENIQUA, "subscriptions", "debit_order", customers, "FIBRE")
            case -10:
                self._standard(KAROO, "owners", "eft", OWNERS, "OWNER", "trust")
            case -8:
                self.karoo.clear_account(KAROO.customers[7].account_number)
                again = Selection(ids=[f"RENT-{self.day(-15):%y%m%d}-{KAROO.customers[7].code}"])
                change_payments(self.bridge, self.clerk, "retry", again, "The tenant asked us to try today")
            case -3:
                self.karoo.always_unpaid(KAROO.customers[60].account_number, CLOSED)
                self._standard(KAROO, "deposit refunds", "eft", KAROO.customers[59:62], "REFUND", "trust")
                self._payouts()
            case -1:
                self._bursaries(day)
                self._exchange()
            case _:
                return False
        return True

    def _evening(self, number: int) -> None:
        self.site.clock.set(self.day(number), "15:10")
        if number % 3 == 2:
            self._deposit(KAROO.customers[-number])
        match number:
            case -11:
                self.outeniqua.dispute(OUTENIQUA.customers[40].account_number, DISPUTED)
            case -5:
                for company in COMPANIES:
                    self.site.banks[company.profile].book(company.account(), -48_500, "MONTHLY ACC FEE")
            case -2:
                self.outeniqua.plant.other_contra_amount(self.outeniqua.paid[-1], 450_00)
        self.site.clock.set(self.day(number + 1), "06:05")
        for bank in self.site.banks.values():
            if bank.state.returns:
                bank.send_output()
            bank.send_statement(self.day(number))
        self._exchange()

    def _this_morning(self) -> None:
        clock = self.site.clock
        clock.set(self.today, "07:45")
        self._standard(KAROO, "owners", "eft", OWNERS[:6], "ADVANCE", "trust")
        self._verify()
        self._approve_and_send()
        self._deposit(KAROO.customers[27])
        self._deposit(KAROO.customers[44], cleared=False)

        clock.set(self.today, "08:30")
        payday = self.day(PAYDAY)
        self._payroll(KAROO, KAROO.staff, payday, payday)
        for number, customers in ((2, OUTENIQUA.customers[120:240]), (4, OUTENIQUA.customers[41:120])):
            self._standard(
                OUTENIQUA, "subscriptions", "debit_order", customers, "FIBRE", due=self.day(number)
            )
        self._standard(KAROO, "rent", "debit_order", KAROO.customers[:59], "RENT", due=self.day(3))
        self._approve_and_send()
        self._payroll(OUTENIQUA, [*OUTENIQUA.staff[1:], NEW_EMPLOYEE], payday, payday)
        clock.wait(9)
        suppliers = [MOVED_SUPPLIER if one.code == MOVED_SUPPLIER.code else one for one in KAROO.suppliers]
        self._creditors(KAROO, [*suppliers, NEW_SUPPLIER], 0)
        clock.set(self.today, "09:30")
        self._exchange()

    def _verify(self) -> None:
        self.karoo.answer_enquiries(MOVED_SUPPLIER.account_number)
        asked = ((MOVED_SUPPLIER, "200911422007"), (NEW_SUPPLIER, "201839041707"))
        enquiries = [NewEnquiry(f"V-{one.code}", *one[1:4], number) for one, number in asked]
        add_enquiries(self.bridge, self.clerk, enquiries, KAROO.profile)

    def _deposit(self, tenant: Party, *, cleared: bool = True) -> None:
        self.karoo.deposit(KAROO.account("trust"), tenant.cents, f"RENT {tenant.code}", cleared=cleared)
        self.karoo.send_notify_me()

    def _payroll(self, company: Company, staff: Sequence[Party], month: date, payday: date) -> None:
        path = exports.payroll(self._file(company, "payroll", f"{month:%B}"), company, staff)
        self._import(company, path, "payroll", payday, period=f"{month:%Y-%m}")

    def _creditors(self, company: Company, suppliers: Sequence[Party], number: int) -> None:
        path = exports.creditors(self._file(company, "creditors"), suppliers, number - FIRST_DAY)
        self._import(company, path, "creditors")

    def _standard(
        self,
        company: Company,
        name: str,
        kind: str,
        parties: Sequence[Party],
        what: str,
        account: str = "",
        due: date | None = None,
    ) -> None:
        day = due or self.site.clock().date()
        path = self._file(company, name, f"{day.day} {day:%b}")
        self._import(company, exports.standard(path, kind, parties, what, day, account), day=due)

    def _file(self, company: Company, what: str, when: str = "") -> Path:
        day = self.site.clock()
        return self.files / f"{company.profile.title()} {what} {when or f'{day.day} {day:%b}'}.csv"

    def _import(
        self, company: Company, path: Path, layout: str = "", day: date | None = None, **values: str
    ) -> None:
        name = f"{company.profile}-{layout}" if layout else None
        options = reading_options(self.bridge, self.clerk, name, values)
        import_payments(self.bridge, self.clerk, path, options, profile=company.profile, date=day)
        self.site.clock.wait(4)

    def _bursaries(self, day: date) -> None:
        id, cents = f"BURSARY-{day:%Y-%m}", sum(one.cents for one in STUDENTS)
        envelopes.create(
            self.bridge, self.clerk, Declaration(id, "BURSARY", f"{day:%Y-%m}", day, len(STUDENTS), cents)
        )
        header = ["id", "beneficiary_id", "beneficiary_name", "amount", "narrative"]
        rows = [[f"{id}-{one.code}", one.code, one.name, decimal(one.cents), "BURSARY"] for one in STUDENTS]
        path = exports.write(self._file(OUTENIQUA, "bursaries"), [header, *rows])
        envelopes.add_file(self.bridge, self.clerk, id, path, reading_options(self.bridge, self.clerk))

    def _payouts(self) -> None:
        rows = [
            ["id", "iban", "amount_cents", "currency", "reference"],
            ["PO-4471", "DE89370400440532013000", "412500", "EUR", "Optical splitters, invoice 4471"],
            ["PO-4472", "GB29NWBK60161331926819", "89900", "GBP", "Network monitoring licence"],
        ]
        path = exports.write(self._file(OUTENIQUA, "payouts"), rows)
        payouts.import_file(self.bridge, self.clerk, path, reading_options(self.bridge, self.clerk))

    def _approve_and_send(self) -> None:
        self.site.clock.wait(17)
        for one in approvals.list_requests(self.bridge, self.approver, waiting=True).requests:
            approvals.approve(self.bridge, self.approver, one["number"], decimal(one["waiting_cents"]))
        self.site.clock.wait(1)
        self._exchange()

    def _exchange(self) -> None:
        # Before the payouts and the envelope there is only the exchange, and the demo starts sooner so.
        while self.site.run(shared_jobs=self.site.clock().date() >= self.day(-3)):
            self.site.clock.wait(1)
            if not self.site.answer():
                return
        raise BridgeError("The demo stopped, because a run failed.")


def write_files_to_upload(folder: Path) -> tuple[Path, Path]:
    """A good export for the layout `outeniqua-creditors`, and one with bad rows."""
    good, week = OUTENIQUA.suppliers, 1 - FIRST_DAY
    bad = [good[0]._replace(account_number="6.21E+10"), good[1]._replace(branch_code=""), *good[2:]]
    return (
        exports.creditors(folder / "creditors.csv", good, week),
        exports.creditors(folder / "creditors-with-bad-rows.csv", bad, week),
    )
