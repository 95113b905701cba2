"""A net-pay report and its layout."""

COLUMNS = {
    "id": "PAY-{period}-{Emp Code}",
    "kind": "eft",
    "payee": "{Emp Code}",
    "account_name": "{Employee Name}",
    "branch_code": "{Branch Code}",
    "account_number": "{Acc No}",
    "amount": "{Nett Pay}",
    "reference": "SALARY {period}",
}
HEADER = "Emp Code,Employee Name,Branch Code,Acc No,Nett Pay"
ANELE = "E1,Anele,250655,62000006701,100.00"
BEN = "E2,Ben,051001,0012345678,200.00"


def save_layout(office, **more):
    office.settings.setdefault("import", {})["layouts"] = {"payroll": {"columns": dict(COLUMNS), **more}}


def report(folder, *rows, name="NetPay.csv", header=HEADER):
    path = folder / name
    path.write_text("\n".join(["Net pay report", header, *rows, ""]))
    return path


def importing(office, period, *rows, **file):
    """The words of the command."""
    return "import", report(office.folder, *rows, **file), "--layout", "payroll", "--set", f"period={period}"
