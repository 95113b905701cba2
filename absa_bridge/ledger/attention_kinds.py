"""Every kind of attention item: how urgent it is, and the operations that deal with it.

The names are stored, so they never change. An action's `{name}` is the item's `id`, its `profile`, or a key
of its `subject`. An item that lacks one of them does not offer that action.
"""

from enum import StrEnum
from typing import NamedTuple

from absa_bridge.remedies import Action


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"
    """Money that is due is not going, or may have gone twice."""


class ItemKind(NamedTuple):
    title: str
    severity: Severity
    """Unless the item has its own."""
    actions: tuple[Action, ...]


def _warning(title: str, *actions: Action) -> ItemKind:
    return ItemKind(title, Severity.WARNING, actions)


def _critical(title: str, *actions: Action) -> ItemKind:
    return ItemKind(title, Severity.CRITICAL, actions)


def _with_reason(label: str, operation: str, options: str = "") -> Action:
    return Action(label, operation, f"--reason TEXT {options}".rstrip())


RESOLVE = Action("Close it once it is dealt with", "resolve", "{id} --reason TEXT")
_SEE_PAYMENTS = Action("See the payments", "list", "--item {id}")
_CHECK_LINK = Action("Check the link to the bank", "doctor")
_CHECK_KEYS = Action("Check the keys", "doctor")
_SEE_WHY = Action("See why", "run", "--dry-run")
_FLIGHT = "--profile {profile} --reference {reference}"
_CANCEL_ONE = _with_reason("Cancel one disbursement", "envelopes cancel", "--disbursement ID -- {envelope}")

APPROVAL_WAITING = "approval_waiting"

_PAYMENTS = {
    APPROVAL_WAITING: _warning(
        "A request waits for approval",
        Action("Look at it", "requests show", "{number}"),
        Action("Approve it", "approve", "{number} --total RAND"),
        _with_reason("Decline it", "decline", "{number}"),
        Action("See all that wait", "requests", "--waiting"),
    ),
    "held": _warning(
        "Payments are held",
        _SEE_PAYMENTS,
        _with_reason("Release them", "release", "--item {id}"),
        _with_reason("Cancel them", "cancel", "--item {id}"),
    ),
    "seal_broken": _critical(
        "Payments were changed in the database",
        _SEE_PAYMENTS,
        _with_reason("Cancel them", "cancel", "--item {id}"),
    ),
    "database_edited": _critical(
        "Someone edited the database", Action("Check the ledger", "audit verify"), RESOLVE
    ),
    "own_funds": _critical(
        "Our own account lacked the funds",
        _SEE_PAYMENTS,
        _with_reason("Send them again", "retry", "--item {id}"),
    ),
    "shortfall": _warning("An account will be short", Action("See the forecast", "forecast"), RESOLVE),
    "cut_off_near": _critical("Payments may miss today's cut-off", _SEE_WHY),
    "unsent": _critical("Payments missed their day", _SEE_WHY),
    "not_running": _critical("Payments are due, and nothing is running", Action("Send them now", "run")),
    "owed": _warning(
        "Payees are still owed",
        _SEE_PAYMENTS,
        _with_reason("Send them again", "retry", "--item {id}"),
        Action("Write them off", "resolve", "{id} --reason TEXT"),
    ),
    "redirected": _warning("The bank sent payments on to new accounts", RESOLVE),
    "skipped_import": _warning("An import skipped rows that were paid long ago", RESOLVE),
    "refused_import": _warning("A dropped file was refused", RESOLVE),
    "stuck_import": _warning("A dropped file is stuck"),
}

_BANK = {
    "bank_unreachable": _warning("The bank cannot be reached", _CHECK_LINK),
    "seal_key_unusable": _warning("The seal key cannot be used", _CHECK_KEYS),
    "pgp_key_unusable": _warning("A PGP key cannot be used", _CHECK_KEYS),
    "job_failing": _warning("A job keeps failing", Action("Check the installation", "doctor")),
    "halt": _critical(
        "A profile is halted",
        _with_reason("The numbers are right: resume", "resume", "--profile {profile}"),
        _with_reason("Set the numbers", "numbers set", "--profile {profile} --transmission NUMBER"),
    ),
    "restored": _critical("The ledger was restored from a backup", _with_reason("Recover it", "recover")),
    "clock_behind": _critical(
        "The clock is behind the last file",
        _with_reason(
            "Set today's sequence", "numbers set", "--profile {profile} --service KIND --sequence NUMBER"
        ),
    ),
    "reply_overdue": _critical(
        "The bank has not answered a file",
        _with_reason("The bank never got it: send it again", "in-flight resend", _FLIGHT),
        _with_reason("The bank accepted it", "in-flight accepted", _FLIGHT),
        _with_reason("The bank will not process it", "in-flight lost", _FLIGHT),
        _CHECK_LINK,
    ),
    "reply_differs": _critical("A REPLY disagrees with our records", RESOLVE),
    "bank_file": _warning(
        "A bank file was not applied", Action("Try it again", "files apply", "{file}"), RESOLVE
    ),
    "unreadable_file": _critical("The bank lists a file that it will not give us", _CHECK_LINK, RESOLVE),
    "inbox_not_emptied": _warning("Fetched files cannot be removed from the inbox", RESOLVE),
    "unfinished_file": _warning("A bank file is cut short", Action("Look at it", "inspect", "FILE")),
    "receipt_differs": _warning(
        "A receipt came in two versions", Action("See the receipts", "receipts"), RESOLVE
    ),
    "archive_gap": _warning("The archive lacks a file", Action("Check the archive", "audit verify"), RESOLVE),
}

EXCEPTIONS = {
    "missing_on_statement": _warning("A batch is not on the statement", RESOLVE),
    "amount_differs": _warning("The bank shows another amount", RESOLVE),
    "duplicate_on_statement": _warning("A batch is on the statement twice", RESOLVE),
    "ambiguous_match": _warning("A statement line fits several batches", RESOLVE),
    "unexpected_contra": _warning("The statement has a batch that we do not know", RESOLVE),
    "unmatched_return": _warning("A return fits no payment", RESOLVE),
    "statement_gap": _warning("A statement is missing, or came in two versions", RESOLVE),
    "disbursement_reversed": _warning("A disbursement came back", RESOLVE),
}

_ENVELOPES = {
    "envelope_attempts": _critical(
        "An envelope's job has stopped", _with_reason("Try it again", "envelopes reset", "-- {envelope}")
    ),
    "envelope_unknown": _critical(
        "The bank may or may not have acted on an envelope",
        Action("See what is in doubt", "envelopes show", "--status unknown -- {envelope}"),
        _with_reason("The bank paid", "envelopes outcome", "--batch {batch} -- {envelope} paid"),
        _with_reason("The bank did not pay", "envelopes outcome", "--batch {batch} -- {envelope} not-paid"),
        _with_reason("The bank blocked the funds", "envelopes outcome", "--reference REF -- {block} blocked"),
        _with_reason("The bank did not block them", "envelopes outcome", "-- {block} not-blocked"),
    ),
    "envelope_unpayable": _warning(
        "Some beneficiaries cannot be paid",
        Action("See them", "envelopes show", "--status unpayable -- {envelope}"),
        _with_reason("Ask the mapper again", "envelopes resolve-again", "-- {envelope}"),
        _CANCEL_ONE,
    ),
    "envelope_incomplete": _warning(
        "An envelope does not add up",
        Action("Add the rest", "envelopes add", "-- {envelope} FILE"),
        _CANCEL_ONE,
        _with_reason("Cancel the envelope", "envelopes cancel", "-- {envelope}"),
    ),
    "envelope_left_out": _warning("A benefit that is not cash was left out", RESOLVE),
    "envelope_unused_block": _warning("The bank still blocks money that will not be paid", RESOLVE),
    "envelope_stalled": _critical(
        "Nothing is paying the envelopes that are due", _with_reason("Cancel one", "envelopes cancel", "ID")
    ),
    "envelope_forgotten": _critical("A restore lost an envelope that went to the bank", RESOLVE),
}

_PAYOUTS = {
    "payout_overdue": _critical(
        "A payout is no longer sent",
        _with_reason("The bank paid it", "payouts paid", "--bank-ref REF -- {payout}"),
        _with_reason("The bank did not pay it", "payouts not-paid", "-- {payout}"),
        Action("See the pending payouts", "payouts list", "--status pending"),
    ),
    "payout_held": _warning(
        "Payouts are held",
        Action("See the pending payouts", "payouts list", "--status pending"),
        _with_reason("Release it", "payouts release", "-- {payout}"),
        _with_reason("Cancel it", "payouts cancel", "-- {payout}"),
    ),
    "payout_stalled": _critical(
        "Nothing sends the payouts", _with_reason("Give one up", "payouts not-paid", "ID")
    ),
}

_SETTINGS = {"settings_loosened": _warning("A guard or an approval rule was loosened", RESOLVE)}

_SEE_ENQUIRIES = Action("See the enquiries", "verify list")
_VERIFICATION = {
    "verification_overdue": _warning(
        "The bank has not answered verification enquiries",
        _SEE_ENQUIRIES,
        _with_reason("Stop waiting", "verify give-up", "--all"),
    ),
    "verification_rejected": _warning("The bank rejected verification enquiries", _SEE_ENQUIRIES, RESOLVE),
    "verification_unmatched": _warning("A verification result fits no enquiry", RESOLVE),
}

_MESSAGING = {
    "dead_letter": _warning("Requests from Kafka were refused", RESOLVE),
    "requests_expired": _critical("Kafka deleted requests before they were read", RESOLVE),
    "receiver_failing": _warning("A receiver is not taking our events", RESOLVE),
}

KINDS = _PAYMENTS | _BANK | EXCEPTIONS | _ENVELOPES | _PAYOUTS | _SETTINGS | _VERIFICATION | _MESSAGING
