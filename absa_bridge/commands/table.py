"""Every command, in the groups of `--help`.

A command's module is imported only when the command is used. It has a Typer named `app`, which holds it.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    module: str
    summary: str


GROUPS = {
    "Every day": [
        Entry("import", "importing", "Queue a file's payments, all or none."),
        Entry("status", "status", "What needs attention, and the next cut-offs."),
        Entry("resolve", "status", "Close attention items that are dealt with."),
        Entry("unpaids", "treasury", "What came back, and what was done about it."),
        Entry("receipts", "receipts", "Money that came in during the day."),
        Entry("forecast", "treasury", "The money that will move on each own account."),
        Entry("journal", "treasury", "Write double entries for the books."),
        Entry("report", "reports", "Reconcile a period."),
        Entry("audit", "reports", "Verify the audit trail, archive and ledger."),
    ],
    "Payments": [
        Entry("list", "listing", "List payments."),
        Entry("show", "listing", "Show one payment, with its history."),
        Entry("proof", "treasury", "Write a proof of payment."),
        Entry("hold", "payments", "Keep pending payments from going."),
        Entry("release", "payments", "Let held payments go."),
        Entry("cancel", "payments", "Cancel payments that have not gone."),
        Entry("retry", "payments", "Send rejected or returned payments again."),
        Entry("reschedule", "payments", "Give an unsent request another date."),
        Entry("correct", "payments", "Correct an unsent payment's amount."),
        Entry("write-off", "payments", "Record that a rejected payment will not go again."),
        Entry("verify", "verification", "Ask the bank who holds an account."),
        Entry("stops", "stops", "Accounts from which no debit order is collected."),
    ],
    "Approval": [
        Entry("requests", "approvals", "List requests, or show one to an approver."),
        Entry("approve", "approvals", "Approve someone else's request."),
        Entry("decline", "approvals", "Decline a request, which cancels it."),
    ],
    "Running": [
        Entry("run", "run", "One pass for cron: fetch, apply, and send what is due."),
        Entry("watch", "run", "Do what `run` does, until stopped."),
    ],
    "Bank files": [
        Entry("files", "bank_files", "What was sent and received."),
        Entry("apply", "bank_files", "Apply bank files from a path."),
        Entry("inspect", "bank_files", "Explain and check a bank file."),
    ],
    "Recovery": [
        Entry("resume", "recovery", "Lift a halt."),
        Entry("numbers", "recovery", "Show or set the last numbers that the bank accepted."),
        Entry("in-flight", "recovery", "Deal with a file that the bank has not answered."),
        Entry("adopt", "recovery", "Record a file that another system sent."),
        Entry("recover", "recovery", "Bring a restored ledger level with the archive."),
    ],
    "Set-up": [
        Entry("demo", "demo.command", "The whole story, against a simulated bank."),
        Entry("init", "setup", "Write annotated settings."),
        Entry("layouts", "layouts", "Read another system's export as it is."),
        Entry("doctor", "setup", "Check the settings, ledger and link to the bank."),
        Entry("alerts", "alerts", "Send a test alert."),
        Entry("simulate", "simulate", "Play the bank, for a rehearsal."),
        Entry("backup", "setup", "Copy the ledger."),
        Entry("users", "users", "People, their roles and their passwords."),
        Entry("seal", "seal", "Replace a seal key that is lost."),
        Entry("keys", "keys", "Keys for the REST API."),
    ],
    "Servers": [
        Entry("serve", "servers", "Take requests over REST."),
        Entry("consume", "servers", "Take requests from Kafka."),
        Entry("beat", "servers", "Schedule the jobs for Celery's workers."),
        Entry("worker", "servers", "Run the jobs that `beat` schedules."),
    ],
    "Other ways to pay": [
        Entry("envelopes", "envelopes", "Pay a social programme's beneficiaries by their ids."),
        Entry("payouts", "payouts", "Pay IBANs through a bank's REST API."),
    ],
}

SHELL_ONLY = {"demo", "init", "simulate", *(entry.name for entry in GROUPS["Servers"])}
"""They check no role, so they refuse --user and do not ignore it."""
