import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from absa_bridge.formats.charset import CHARACTERS, bank_text


@pytest.mark.parametrize(
    ("given_text", "written"),
    [
        ("Zoë O’Brien", "ZOE O'BRIEN"),
        ("Zoe\u0308", "ZOE"),
        ("Strauß", "STRAUSS"),
        ("Ṱhavhani", "THAVHANI"),
        (" a\r\nb\tc\xa0 d\x00e\x85f ", "A B C D E F"),
        ("Smith & Sons (Pty) Ltd. #1, a/b-c", "SMITH & SONS (PTY) LTD. #1, A/B-C"),
        ("INV_1 [a] b\\c", "INV-1 (A) B/C"),
        ("12*3", "12 3"),
        ("Thandi 😀", "THANDI"),
        ("soft\xadhyphen", "SOFTHYPHEN"),
        ("x" * 40, "X" * 40),
    ],
)
def test_text_is_written_in_the_banks_characters(given_text, written):
    assert bank_text(given_text) == written


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_comes_out_in_the_set_and_then_stays_as_it_is(text):
    written = bank_text(text)
    assert set(written) <= set(CHARACTERS)
    assert written == " ".join(written.split()) == bank_text(written)
