"""Text in the characters that the bank takes.

>>> bank_text("Zoë O'Brien\\tStrauß")
"ZOE O'BRIEN STRAUSS"
"""

import re
import unicodedata
from functools import lru_cache

CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 \"#&'(),-./"

_OUTSIDE = re.compile(f"[^{re.escape(CHARACTERS)}]")
_NEEDS_SPELLING = re.compile(f"[^a-z\n{re.escape(CHARACTERS)}]")
_LOOK_ALIKES = str.maketrans("`[{]}\\|_;", "'(())//-,")


def bank_text(text: str) -> str:
    """Upper case, in Latin letters, with single spaces and none at the ends. It is not cut.

    A sign that the bank lacks becomes its look-alike or else a space, so that `12*3` never reads as `123`.
    """
    if text.isascii():
        upper = text.upper()
        if not _OUTSIDE.search(upper):
            return " ".join(upper.split())
    return " ".join("".join(map(_spelling, text)).split())


def bank_lines(lines: str) -> list[str]:
    """`bank_text` of each line, in bulk."""
    spelt = _NEEDS_SPELLING.sub(lambda found: _spelling(found[0]), lines).upper()
    if "  " in spelt or " \n" in f"{spelt}\n" or "\n " in f"\n{spelt}":
        return [" ".join(line.split()) for line in spelt.split("\n")]
    return spelt.split("\n")


@lru_cache(maxsize=8192)
def _spelling(character: str) -> str:
    if character.isspace() or unicodedata.category(character) in ("Cc", "Cs"):
        return " "
    if not character.isascii():
        from anyascii import anyascii

        character = anyascii(character)
        if character.startswith(":") and character.endswith(":"):  # an emoji's name
            return " "
    return _OUTSIDE.sub(" ", character.upper().translate(_LOOK_ALIKES))
