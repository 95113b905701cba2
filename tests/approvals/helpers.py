from sqlalchemy import text

from absa_bridge.actors import Actor, Role, shell_user
from absa_bridge.errors import BridgeError
from absa_bridge.operations import approvals

EVERYTHING = [{"above": 0, "approvers": 1}]


def person(name, *roles, profiles=None):
    return Actor(f"user:{name}", frozenset(map(Role, roles or ["approver"])), profiles)


def approve(office, number, total, by="lerato", **options):
    """Gives the request's state, or the code of the refusal."""
    actor = person(by) if isinstance(by, str) else by
    try:
        return approvals.approve(office.bridge(), actor, number, total, **options)["approval"]
    except BridgeError as error:
        return error.code


def decline(office, number):
    return approvals.decline(office.bridge(), person("lerato"), number, "not ours")


def states(office):
    return {one["number"]: one["approval"] for one in office.json("requests")}


def sql(office, statement, **values):
    with office.bridge().ledger.write(shell_user()) as tx:
        result = tx.execute(text(statement), values)
        return result.all() if result.returns_rows else None
