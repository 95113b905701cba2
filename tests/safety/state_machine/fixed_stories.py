"""For each story, the states that it must reach and its steps. A step is a rule's name and its arguments."""

from tests.safety.state_machine.rules import BAD, CLOSED, DAYS, GOOD

ONE = [("eft", 0, [GOOD])]
START = ("start", DAYS[0], 0, 0, ONE)
SEND = ("send_and_be_answered", None, "delivered")
SEND_ANOTHER = ("send_and_be_answered", ONE, "delivered")
RUN = ("run",)
GUESS = "no_reply_comes_and_an_operator_guesses"

STORIES = {
    "a bad account is corrected": (
        ["set rejected", "retry after a REPLY"],
        [("start", DAYS[0], 0, 0, [("eft", 0, [GOOD, BAD]), *ONE]), SEND, SEND, ("retry", 0, True)],
    ),
    "the bank names one bad account at a time": (
        ["request split"],
        [START, SEND, ("bank_names_one_bad_account_at_a_time", "eft", BAD), SEND, SEND],
    ),
    "an unpaid is retried": (
        ["retry after an unpaid"],
        [
            ("start", DAYS[0], 0, 0, [("eft", 0, [GOOD, CLOSED])]),
            SEND,
            ("bank_reports", None, "delivered", "delivered", True),
        ],
    ),
    "three files are rejected whole": (
        ["file rejected whole", "halt: three rejections"],
        [START, ("bank_rejects_whole_files", 3), RUN],
    ),
    "the bank never reads a file": (
        ["INPUT lost", "midnight with a file in flight"],
        [START, RUN, ("bank_takes_a_file", 0, "never read"), ("wait", "midnight"), ("ask_about_the_flight",)],
    ),
    "the bank's files are lost": (
        ["REPLY lost", "OUTPUT lost", "STATEMENT lost", "asked the bank: accepted"],
        [
            START,
            ("send_and_be_answered", None, "lost"),
            ("ask_about_the_flight",),
            ("bank_reports", 0, "lost", "lost", False),
        ],
    ),
    "the bank's files are late and come twice": (
        ["REPLY late", "OUTPUT late", "STATEMENT late", "file overtaken by a later one", "files repeated"],
        [
            START,
            ("send_and_be_answered", None, "late"),
            ("bank_reports", 0, "late", "late", False),
            ("late_file_arrives", 2),
            ("late_file_arrives", 1),
            ("late_file_arrives", 0),
            ("bank_sends_files_again", 0),
        ],
    ),
    "payments are stopped before a holiday": (
        ["hold", "cancel", "run on a holiday"],
        [
            ("start", DAYS[2], 0, 0, [("eft", 1, [GOOD, GOOD, GOOD])]),
            ("stop_a_payment", "hold", 0),
            ("stop_a_payment", "cancel", 1),
            ("wait", "morning"),
        ],
    ),
    "the numbers run out": (
        ["transmission 9999 passed", "generation 9999 passed", "day's sequences used up"],
        [("start", DAYS[0], 9998, 999_995, [("eft", 0, [GOOD] * 3), *ONE]), SEND, SEND_ANOTHER],
    ),
    "the clock jumps back": (
        ["clock jumped back"],
        [START, SEND, RUN, ("clock_jumps_back", ONE, 1), SEND],
    ),
    "a run dies with a file built": (
        ["died with a file built", "file voided"],
        [START, ("run_and_die", ONE, 8, "16:00")],
    ),
    "a run dies with a file uploaded": (
        ["died with a file uploaded"],
        [START, ("run_and_die", ONE, 24, None), RUN],
    ),
    "a file that the bank paid is given up": (
        ["give_up, mistaken", "paid payments stopped by the bank's numbers", "halt: out of step"],
        [START, RUN, (GUESS, [], "lost", "give_up", "delivered", None)],
    ),
    "a file is given up and then its REPLY comes": (
        ["halt: late acceptance"],
        [START, RUN, (GUESS, [], "late", "give_up", None, None), ("late_file_arrives", 0)],
    ),
    "a file that the bank paid is sent again": (
        ["resend, mistaken"],
        [START, RUN, (GUESS, [], "lost", "resend", "delivered", None)],
    ),
    "a payment is imported again": (["look-alike imported"], [START, SEND, ("import_again", 0)]),
    "a restored ledger dies while recovering": (
        ["restored and recovered", "died while recovering"],
        [START, SEND, SEND_ANOTHER, SEND_ANOTHER, RUN, ("restore_and_recover", True, 3)],
    ),
}
