import re
import stat

import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.settings.loader import TEMPLATE, load_settings
from tests.support.office import payment

SFTP = "kind: sftp\n      user: u\n      known_hosts: k\n      key_file: k\n      host: "


def load(tmp_path, old="", new=""):
    text = TEMPLATE.read_text()
    assert old in text
    path = tmp_path / "settings.yaml"
    path.write_text(text.replace(old, new, 1))
    return load_settings(path)


def test_values_mean_what_was_typed_and_paths_start_at_the_file(tmp_path):
    settings = load(tmp_path, '"07001"', "07001")
    assert settings.profiles["main"].client_code == "07001"
    assert settings.profiles["main"].transport.inbox == tmp_path / "bank/out"
    assert settings.database == f"sqlite:///{tmp_path}/ledger.db"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("archive: archive", "archiv: archive", r"line \d+, archiv: there is no such setting"),
        ("outbox: bank/in", "out_box: bank/in", r"line \d+, profiles.main.transport: outbox is missing"),
        ('"07001"', "7001", r"line \d+, profiles.main.client_code: '7001' is not five digits"),
        ("short_name: KAROO RENT", "short_name: KAROO RENTALS", "short_name: .* 1 to 10"),
        ("mode: test", "mode: test\n    mode: live", "mode: this key is there twice"),
        ("06:00-16:00", "16:00-06:00", "hours.weekday"),
        ("weekday:", "weekdays:", "weekdays"),
        ("account: operating", "account: trust", "not in accounts"),
        ("archive: archive", "archiv:", "archiv: there is no such setting"),
        ("      debit_order:", "      EFT:", "EFT: this key is there twice"),
        ("archive: archive", "import: {profile: other}", "not in profiles"),
        ("archive: archive", "import: {folder: bank/out}", "shares with the bank"),
        ("archive: archive", "watch: {poll: soon}", "watch.poll: 'soon' is not a length of time"),
        ("archive: archive", "watch: {poll: 0s}", "watch.poll: '0s' is too short"),
        ("K202", "K101", "user code of its own"),
        ("sqlite:///ledger.db", "mysql://host/db", "database: write sqlite"),
        ("archive: archive", "archive: [", r"line \d+: this is not YAML"),
        ("database: ", "database:\xa0", "Line 7 has a non-breaking space"),
        ("archive: archive", "archive: &a [*a]", "refers to itself"),
        ("# extra_holidays: [2027-12-28]", "extra_holidays: [01/02/2027]", "not a date such as"),
    ],
)
def test_fault_is_named_with_its_line_and_key(tmp_path, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        load(tmp_path, old, new)


def test_every_example_in_the_annotated_settings_is_valid(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text(re.sub(r"(?m)^# (?=\w+:( |$)|  )", "", TEMPLATE.read_text()))
    settings = load_settings(path)
    assert all([settings.webhooks, settings.kafka, settings.envelopes, settings.celery, settings.payouts])
    assert settings.guards.payment_limit == 25_000_000


def test_key_with_nothing_after_it_is_as_good_as_absent(tmp_path):
    settings = load(tmp_path, 'saturday: "06:00-10:00"', "saturday: ~")
    assert list(settings.profiles["main"].services["eft"].hours) == ["weekday", "sunday_holiday"]
    assert load(tmp_path, "# guards:", "guards:").guards.duplicate_days == 3


def test_rehearsal_is_refused_with_a_host_beyond_loopback(tmp_path):
    path = tmp_path / "settings.yaml"
    rehearsing = TEMPLATE.read_text().replace("# rehearsal", "rehearsal")
    path.write_text(rehearsing.replace("kind: folder", SFTP + "127.0.0.1"))
    assert load_settings(path).rehearsal
    path.write_text(rehearsing.replace("kind: folder", SFTP + "sftp.bank.example"))
    with pytest.raises(InvalidInput, match="beyond loopback"):
        load_settings(path)


def test_only_a_rehearsal_can_set_the_clock(sqlite_office):
    sqlite_office.settings["rehearsal"] = False
    sqlite_office.at("2001-01-01 09:00")
    assert "ABSA_BRIDGE_NOW is ignored" in sqlite_office.queue(payment("P1")).stderr
    assert not sqlite_office.payment("P1")["history"][0]["at"].startswith("2001")


@pytest.mark.parametrize("change", [{"mode": "test"}, {"client_code": "07002"}])
def test_ledger_refuses_a_profile_that_became_another(office, change):
    office.queue(payment("P1"))
    office.profile.update(change)
    assert "new database" in office("run", exit=1).stderr


def test_ledger_refuses_a_client_under_a_new_name(office):
    office("status")
    office.settings["profiles"] = {"renamed": office.profile}
    assert "Keep that name" in office("status", exit=1).stderr


def test_init_writes_settings_that_work_and_never_overwrites(sqlite_office):
    path = sqlite_office.folder / "new.yaml"
    sqlite_office("--config", path, "init", exit=0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    sqlite_office("--config", path, "doctor", exit=0)
    path.write_text("mine")
    sqlite_office("--config", path, "init", exit=1)
    assert path.read_text() == "mine"
