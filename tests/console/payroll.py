"""A payroll export, its layout, and the steps of importing it in the console."""

import re

from tests.support.console import link

LAYOUT = {
    "columns": {
        "id": "PAY-{period}-{Emp Code}",
        "kind": "eft",
        "payee": "{Emp Code}",
        "account_name": "{Employee Name}",
        "branch_code": "{Branch Code}",
        "account_number": "{Acc No}",
        "amount": "{Nett Pay}",
        "reference": "SALARY {period}",
    }
}
HEADER = "Emp Code,Employee Name,Branch Code,Acc No,Nett Pay\n"
JANUARY = HEADER + (
    "E1001,Anele Naidoo,250655,62000006701,18250.00\n"
    "E1002,Zoë O’Brien,051001,0012345678,21400.50\n"
    "E1003,Pieter Smit,632005,4050000003,9800.00\n"
)
FEBRUARY = HEADER + (
    "E1001,Anele Naidoo,250655,62000006701,18250.00\n"
    "E1002,Zoë O’Brien,470010,1400009999,21400.50\n"
    "E1004,Thandeka Mokoena-van der Westhuizen,250655,62000004444,31000.00\n"
)
NEW_ACCOUNT = {"account_name": "O Brien", "branch_code": "470010", "account_number": "1400009999"}


def pay_january(office):
    """And then asks for approval of everything."""
    office.settings["import"] = {"layouts": {"payroll": LAYOUT}}
    path = office.folder / "NetPay-Jan.csv"
    path.write_text(JANUARY, encoding="utf-8")
    today = office.now
    office.at("2027-01-25 09:00")
    office("import", path, "--layout", "payroll", "--set", "period=2027-01")
    office.exchange()
    office.now = today
    office.settings["approvals"] = [{"above": 0, "approvers": 1}]


def verify(office, id_number):
    """Asks the bank about February's changed account, and gives the status."""
    office.profile["services"]["verification"] = {"hours": {"weekday": "06:00-18:00"}}
    office("verify", "add", office.csv({"id": "V1", "id_number": id_number} | NEW_ACCOUNT))
    office.exchange()
    office.bank.send_answers()
    office("run")
    return office.json("verify", "list")[0]["status"]


def check(user, content, name="NetPay-Feb.csv", **fields):
    return user.post("/import/check", files={"file": (name, content.encode())}, **fields)


def check_february(user, **fields):
    return check(user, FEBRUARY, layout="payroll", **{"value-period": "2027-02"}, **fields)


def submit(user, checked):
    return user.confirm(link(checked, "Submit"))


def press(user, page, label):
    """A button that is a form of its own."""
    found = re.search(rf'action="([^"]*)" class="inline"><input[^>]*><button[^>]*>{label}', page.text)
    return user.post(found[1].replace("&amp;", "&"))
