def test_doctor_shows_the_next_holidays_with_declared_and_extra_ones(sqlite_office):
    sqlite_office.at("2026-10-01 09:00")
    sqlite_office.settings["extra_holidays"] = ["2026-12-28"]
    said = sqlite_office("doctor", exit=0).output
    assert "2026-11-04, 2026-12-16, 2026-12-25, 2026-12-26, 2026-12-28" in said
