from sqlalchemy import text

from absa_bridge.actors import SYSTEM

ID_NUMBER = "8001015009087"
ACCOUNT = "62000000001"


def enquiry(id, **changes):
    row = {"id": id, "account_name": "Naidoo", "branch_code": "250655", "account_number": ACCOUNT}
    return row | {"id_number": ID_NUMBER} | changes


def ask(office, *rows):
    return office("verify", "add", office.csv(*rows), exit=0)


def enquiries(office):
    return {one["id"]: one["status"] for one in office.json("verify", "list")}


def edit(office, statement):
    with office.bridge().ledger.write(SYSTEM) as tx:
        tx.execute(text(statement))


def answer(office):
    """Exchanges files until the bank has answered every enquiry, and nothing more is sent."""
    office.exchange()
    while office.bank.send_answers():
        office.exchange()
