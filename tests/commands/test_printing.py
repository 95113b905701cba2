from absa_bridge.commands.common import say


def test_a_non_breaking_space_is_shown_as_a_space_and_an_escape_is_not_obeyed(capsys):
    say("Aisha\xa0Dlamini\n\x1b[2J")
    assert capsys.readouterr().out == "Aisha Dlamini\n?[2J\n"
