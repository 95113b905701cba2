import pytest

from tests.support import caps


@pytest.mark.slow
def test_a_small_message_that_unpacks_to_much_is_refused_in_little_memory(secured, gpg):
    """test_keyring.py has the message that passes the limit."""
    with (secured.folder / "zeros").open("wb") as zeros:
        zeros.truncate(400 * 2**20)
    signing = ["-z1", "--sign", "-u", "<bank@example.org>", "--encrypt", "-r", "<us@example.org>"]
    gpg(*signing, "--output", secured.folder / "message", zeros.name)
    assert "does not open like" in caps.command(secured, "inspect", secured.folder / "message")
