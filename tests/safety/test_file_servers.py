"""Against each kind of server, the bank is offered each payment once. Its number check gives no help."""

import errno
import os
import re
import shutil
import stat
import threading
from collections import Counter
from itertools import count

import paramiko
import pytest

from absa_bridge.exchange.job import exchange, poll_every
from absa_bridge.exchange.transport import TransportError
from absa_bridge.jobs.job_list import Runner, jobs_for
from absa_bridge.jobs.runner import attempt
from absa_bridge.simulator.folder import collect
from absa_bridge.simulator.sftp_server import Quirk, _Files
from tests.safety import crash_points
from tests.support.faulty_sftp import FaultySftpServer
from tests.support.office import payment, profile, wait_until

DIRECT = {"delivery": "direct"}
COPYING = [Quirk.RENAMES_BY_COPYING, Quirk.NO_DELETE]
SERVERS = {
    "takes on close": ([Quirk.TAKES_ON_CLOSE], {}),
    "takes on close, direct": ([Quirk.TAKES_ON_CLOSE], DIRECT),
    "object storage": (COPYING, {}),
    "object storage, direct": (COPYING, DIRECT | {"remove_fetched": False}),
    "no delete": ([Quirk.NO_DELETE], {}),
    "gives once": ([Quirk.GIVES_ONCE, Quirk.NO_DELETE], {}),
    "no stat": ([Quirk.NO_STAT], {}),
    "size 0": ([Quirk.SIZE_ZERO], {}),
    "no rename": ([Quirk.NO_RENAME], DIRECT),
    "no dot-names": ([Quirk.NO_DOT_NAMES], {"temporary_name": "../tmp/{name}"}),
    "unlisted outbox": ([Quirk.UNLISTED_OUTBOX], {"file_name": "INPUT_{date}_{number:04}.txt"}),
    "empty is missing": ([Quirk.EMPTY_IS_MISSING], {}),
    "password, then key": ([Quirk.PASSWORD_THEN_KEY], {"password_env": "BANK_PASSWORD"}),
}


class Server(FaultySftpServer):
    """Counts each payment in each file that the bank collects, before the bank judges the file."""

    def __init__(self, office):
        super().__init__(office.outbox.parent)
        self.office, self.offers, self.steps = office, Counter(), []

    def before(self, step, path):
        self.steps.append((step, path.parent.name))
        super().before(step, path)

    def take(self, path):
        path.rename(self.root / "taken" / f"INPUT.{len(self.steps)}")

    def collect(self):
        # A file that was open when the line dropped is closed a moment later.
        wait_until(lambda: not any(isinstance(one, paramiko.SFTPServer) for one in threading.enumerate()))
        for path in (self.root / "taken").iterdir():
            path.rename(self.office.outbox / path.name)
        for path in self.office.outbox.glob("INPUT*"):
            self.offers.update(re.findall(r"PAY-\d", path.read_text()))
        self.office.bank.process()

    def downloads(self):
        return self.steps.count(("open", "out"))

    def run(self, times=1):
        """Gives the last run's error, if any."""
        for _ in range(times):
            error = None
            self.office.wait(seconds=1)
            bridge = self.office.bridge()
            try:
                exchange(bridge, "main")
            except TransportError as caught:
                error = caught
            bridge.close()
            self.collect()
        return error


@pytest.fixture
def server(sqlite_office, monkeypatch):
    with Server(sqlite_office) as server:
        for name in ("tmp", "taken"):
            (server.root / name).mkdir()
        key_file, known_hosts = server.write_client_files(sqlite_office.folder)
        monkeypatch.setenv("BANK_PASSWORD", server.password)
        server.settings = sqlite_office.profile["transport"] = {
            "kind": "sftp",
            **{name: getattr(server, name) for name in ("host", "port", "user")},
            **{"key_file": str(key_file), "known_hosts": str(known_hosts), "outbox": "in", "inbox": "out"},
        }
        sqlite_office.queue(payment("PAY-1"))
        yield server


def behave(server, kind):
    quirks, settings = SERVERS[kind]
    server.quirks.update(quirks)
    server.settings.update(settings)
    return server.office


@pytest.mark.parametrize("kind", SERVERS)
def test_each_payment_is_offered_once(server, kind):
    office = behave(server, kind)
    assert server.run() is None
    office.queue(payment("PAY-2", amount="5"))
    assert server.run(3) is None
    assert server.offers == {"PAY-1": 1, "PAY-2": 1}
    assert set(office.statuses().values()) == {"accepted"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "stride"),
    [("takes on close", 3), *(pytest.param(kind, 1, marks=pytest.mark.slow, id=kind) for kind in SERVERS)],
)
@pytest.mark.timeout(600)
def test_a_run_may_die_at_any_point(server, kind, stride, tmp_path_factory, monkeypatch):
    # The server's threads are in this process too, and their steps are not ours.
    step, ours = crash_points._file, threading.current_thread()
    monkeypatch.setattr(
        crash_points, "_file", lambda path: step(path) if threading.current_thread() is ours else None
    )
    office = behave(server, kind)
    start = tmp_path_factory.mktemp("start") / "ledger.db"
    office("backup", start)
    archive = shutil.copytree(office.folder / "archive", start.with_name("archive"))
    fresh = type(office.bank.state)
    for points in count(0, stride):
        office.restore(shutil.copy(start, start.with_name("copy")))
        for folder in (office.folder / "archive", office.outbox, office.inbox, server.root / "tmp"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        shutil.copytree(archive, office.folder / "archive", dirs_exist_ok=True)
        office.bank.state, server.offers = fresh(), Counter()
        bridge = office.bridge()
        with crash_points.dying_after(points) as passed:
            exchange(bridge, "main")
        bridge.close()
        server.collect()
        server.run(2)
        if not server.offers:
            # Nobody can tell that it did not go, so a person is asked.
            office.wait(hours=1)
            assert "reply_overdue" in office.attention_kinds()
            office("in-flight", "resend", "--reason", "The bank has nothing", exit=(0, 3))
            server.collect()
            server.run()
            office.wait(hours=-1)
        assert server.offers == {"PAY-1": 1}, passed
        assert office.statuses() == {"PAY-1": "accepted"}, passed
        if len(passed) <= points:
            break
    assert points > 10


@pytest.mark.parametrize(
    ("kind", "step"),
    [("takes on close", "write"), ("takes on close, direct", "write"), ("no stat", "rename")],
)
def test_a_file_that_went_as_the_line_dropped_is_neither_sent_again_nor_voided(server, kind, step):
    office = behave(server, kind)
    server.arm("after", step, server._hang_up)
    assert server.run()
    for reply in office.inbox.iterdir():
        reply.unlink()
    office.wait(hours=8)
    server.run(2)
    assert server.offers == {"PAY-1": 1}
    assert office.statuses() == {"PAY-1": "submitted"}


def test_removing_what_is_gone_is_no_proof_that_it_was_not_sent(server, monkeypatch):
    # As in object storage, where deleting a name that does not exist succeeds.
    monkeypatch.setattr(_Files, "_delete", lambda _, path: path.unlink(missing_ok=True))
    server.lose_rename_answer()
    assert server.run()
    (reply,) = server.office.inbox.iterdir()
    reply.unlink()
    server.run()
    assert server.offers == {"PAY-1": 1}


def test_a_file_that_is_given_once_and_outlasts_its_removal_stops_nothing(server, monkeypatch):
    monkeypatch.setattr(_Files, "_delete", lambda *_: None)
    server.quirks.add(Quirk.GIVES_ONCE)
    assert server.run(3) is None
    assert server.office.attention_kinds() == ["inbox_not_emptied"]


def test_the_inbox_is_emptied_although_stat_denies_that_its_files_exist(server):
    def deny(step, path):
        if step == "stat" and path.is_file():
            raise FileNotFoundError(errno.ENOENT, "Only folders are shown")

    server.before = deny
    assert server.run(2) is None
    assert (server.office.statuses(), list(server.office.inbox.iterdir())) == ({"PAY-1": "accepted"}, [])


def test_a_server_may_show_permissions_without_the_type_of_file(server, monkeypatch):
    def without_type(_, shown):
        shown.st_mode = stat.S_IMODE(shown.st_mode)
        return shown

    monkeypatch.setattr(_Files, "_shown", without_type)
    server.quirks.add(Quirk.EMPTY_IS_MISSING)
    assert server.run(2) is None
    assert server.office.statuses() == {"PAY-1": "accepted"}


def test_a_broken_direct_upload_asks_a_person_at_once(server):
    office = behave(server, "no rename")
    server.fill_disk()
    assert server.run()
    assert "reply_overdue" in office.attention_kinds()


def test_a_broken_upload_still_asks_a_person_after_a_resend_that_failed(server):
    office = behave(server, "no rename")
    server.fill_disk()
    assert server.run()
    server.quirks.add(Quirk.NO_DOT_NAMES)
    server.settings["file_name"] = ".{reference}"
    office("in-flight", "resend", "--reason", "The bank has nothing", exit=1)
    assert "reply_overdue" in office.attention_kinds()


def test_a_resend_fails_only_if_its_copy_is_sure_not_to_have_gone(server):
    office, resend = server.office, ("in-flight", "resend", "--reason", "The bank has nothing")
    office("run", exit=0)
    (lost,) = office.outbox.iterdir()
    lost.unlink()
    server.quirks.add(Quirk.NO_RENAME)
    office(*resend, exit=1)
    assert list(office.outbox.iterdir()) == []
    server.quirks = set(COPYING)
    assert "may have it" in office(*resend, exit=0).output
    server.collect()
    assert server.offers == {"PAY-1": 1}


def test_a_refused_rename_that_left_its_copy_is_not_repeated_although_we_may_delete(server):
    def copy_and_refuse(step, path):
        if step == "rename":
            shutil.copyfile(next(path.parent.glob(".*.part")), path)
            raise PermissionError(errno.EACCES, "The old file stays")

    server.before = copy_and_refuse
    server.run()
    (reply,) = server.office.inbox.iterdir()
    reply.unlink()
    server.run()
    assert server.offers == {"PAY-1": 1}
    assert server.office.statuses() == {"PAY-1": "submitted"}


def test_the_simulated_bank_collects_nothing_in_mid_upload(server):
    office, answered = behave(server, "no rename"), []
    server.after = lambda step, _: step == "open" and answered.extend(collect(server, office.bank))
    office("run", exit=0)
    assert (answered, len(collect(server, office.bank))) == ([], 1)


def test_a_direct_upload_never_overwrites(server):
    server.settings.update(DIRECT, file_name="PAY{number}")
    (other := server.office.outbox / "PAY1").write_text("another file")
    assert "already" in str(server.run())
    assert other.read_text() == "another file"


@pytest.mark.parametrize("quirk", [Quirk.NO_RENAME, Quirk.NO_DOT_NAMES])
def test_a_file_that_could_not_go_goes_once_the_setting_fits(server, quirk):
    server.quirks.add(quirk)
    assert server.run(2)
    server.settings.update(DIRECT)
    server.run(2)
    assert server.offers == {"PAY-1": 1}


def test_files_that_stay_are_not_fetched_at_every_run_but_a_reused_name_is(server):
    office = behave(server, "no delete")
    server.run(3)
    assert server.downloads() == 1
    assert office.attention_kinds() == ["inbox_not_emptied"]
    (old,) = office.inbox.iterdir()
    office.queue(payment("PAY-2", amount="5"))
    server.run()
    (new,) = set(office.inbox.iterdir()) - {old}
    # The same name, size and second.
    os.utime(new, ns=(old.stat().st_atime_ns, old.stat().st_mtime_ns))
    new.replace(old)
    office.wait(minutes=3)
    server.run(2)
    assert office.statuses()["PAY-2"] == "accepted"
    assert server.downloads() == 2


def test_an_unfinished_file_is_kept_and_not_fetched_again(server):
    (server.office.inbox / "REPLY.cut").write_text("000L")
    server.office("hold", "PAY-1", "--reason", "Not today")
    server.run(3)
    assert server.downloads() == 1
    assert [path.read_text() for path in server.office.folder.glob("archive/*/*/UNFINISHED.*")] == ["000L"]


def test_a_file_that_another_profile_was_given_reaches_its_owner(server):
    office = behave(server, "gives once")
    server.run()
    office.settings["profiles"]["other"] = profile("07002") | {"transport": dict(server.settings)}
    exchange(office.bridge(), "other")
    assert server.run() is None
    assert office.statuses() == {"PAY-1": "accepted"}


def test_a_file_that_is_never_given_stops_sending_until_a_person_decides(server):
    office = behave(server, "gives once")
    (lost := office.inbox / "REPLY.lost").write_text("anything")
    server.given.add((lost.resolve(), lost.stat().st_mtime_ns))
    assert server.run()
    assert not server.offers
    (item,) = [item for item in office.attention() if item["kind"] == "unreadable_file"]
    office("resolve", item["id"], "--reason", "The bank says it is a test")
    assert server.run() is None
    assert server.offers == {"PAY-1": 1}


def test_only_a_refused_login_makes_us_wait_and_doctor_ends_the_wait(server):
    def logins():
        return sum(step == "connect" for step, _ in server.steps)

    server.drop("login")
    assert server.run().code == "failed"
    server.quirks.add(Quirk.REFUSES_LOGIN)
    assert (server.run(3).code, logins()) == ("login_refused", 2)
    server.office.wait(minutes=30)
    assert (server.run(2).code, logins()) == ("login_refused", 3)
    server.quirks.clear()
    server.office("doctor", exit=0)
    assert server.run() is None


def test_a_changed_host_key_has_its_own_code(server):
    server._host_key = paramiko.ECDSAKey.generate()
    assert server.run().code == "host_key_changed"


@pytest.mark.parametrize(
    ("field", "weak", "ours"),
    [("_preferred_ciphers", "3des-cbc", "aes128-ctr"), ("_preferred_macs", "hmac-md5", "hmac-sha2-256")],
)
def test_3des_and_md5_are_refused_and_both_sides_are_named(server, monkeypatch, field, weak, ours):
    start = paramiko.Transport.start_server
    monkeypatch.setattr(
        paramiko.Transport,
        "start_server",
        lambda self, *more: (setattr(self, field, [weak]), start(self, *more)),
    )
    assert re.search(f"offers {weak}; we accept .*{ours}", str(server.run()))


@pytest.mark.parametrize(
    ("quirks", "setting"),
    [
        ([Quirk.TAKES_ON_CLOSE], "delivery: direct"),
        (COPYING, "delivery: direct"),
        ([Quirk.NO_RENAME], "delivery: direct"),
        ([Quirk.NO_DOT_NAMES], "temporary_name"),
        ([Quirk.NO_DELETE], "remove_fetched: false"),
    ],
)
def test_doctor_names_the_setting_that_fits(server, quirks, setting):
    server.quirks.update(quirks)
    assert setting in server.office("doctor", exit=(0, 1)).output
    server.settings.update(DIRECT)
    server.office("doctor", exit=0)
    left = [*server.office.outbox.iterdir(), *(server.root / "taken").iterdir()]
    assert not any(path.stat().st_size for path in left)


def test_doctor_finds_that_only_the_inbox_forbids_removing(server):
    def refuse(step, path):
        if (step, path.parent.name) == ("remove", "out"):
            raise PermissionError(errno.EACCES, "The bank's files stay")

    assert "remove_fetched" not in server.office("doctor", exit=0).output
    server.before = refuse
    assert "remove_fetched: false" in server.office("doctor", exit=0).output
    server.settings["remove_fetched"] = False
    assert "remove_fetched" not in server.office("doctor", exit=0).output


def test_a_server_is_polled_more_slowly_with_nothing_in_flight(server):
    idle = poll_every(server.office.bridge(), "main")
    server.run()
    assert (idle.seconds, poll_every(server.office.bridge(), "main").seconds) == (60, 10)


@pytest.mark.parametrize(("poll", "idle"), [("3m", 300), ("10m", 600)])
def test_a_long_poll_is_not_stretched_until_the_heartbeat_stops(server, poll, idle):
    server.office.settings["watch"] = {"poll": poll}
    assert poll_every(server.office.bridge(), "main").seconds == idle


def test_celery_logs_in_at_every_poll_only_while_something_is_due_or_in_flight(server):
    def logins(polls):
        server.steps.clear()
        for _ in range(polls):
            server.office.wait(seconds=10)
            bridge = server.office.bridge()
            assert attempt(bridge, next(jobs_for(Runner.CELERY, bridge, ["main"])))
        return sum(step == "connect" for step, _ in server.steps)

    assert logins(2) == 2
    server.collect()
    assert logins(1) == 1
    assert logins(6) == 1
    server.office.queue(payment("PAY-2", amount="5"))
    assert logins(1) == 1


@pytest.mark.parametrize(
    "names",
    [
        {"file_name": "PAY.txt"},
        {"file_name": "{nothing}{number}"},
        {"file_name": "../{reference}"},
        {"file_name": "{number:%Y}"},
        {"temporary_name": "{name}"},
        {"temporary_name": "upload.part"},
    ],
)
def test_a_template_that_cannot_work_is_refused(sqlite_office, names):
    sqlite_office.profile["transport"].update(names)
    assert "transport" in sqlite_office("status", exit=(1, 2)).output
