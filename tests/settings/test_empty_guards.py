import pytest

from absa_bridge.settings.model import Guards


@pytest.mark.parametrize("name", Guards.model_fields)
def test_guard_left_empty_gets_a_warning_that_says_what_applies(sqlite_office, name):
    sqlite_office.settings["guards"] = {name: None}
    warning = sqlite_office("status", exit=0).stderr
    assert f"guards.{name}: this is empty" in warning
    assert ("no limit" if name.endswith("limit") else "the default") in warning


def test_guards_that_are_left_out_get_no_warning(sqlite_office):
    sqlite_office.settings["guards"] = None
    assert sqlite_office("status", exit=0).stderr == ""
