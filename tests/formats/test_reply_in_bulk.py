"""Echoes are added up many at a time. That must give what reading them one by one gives."""

from io import BytesIO
from random import Random

import pytest

from absa_bridge.formats import reply
from absa_bridge.formats.common import FormatError
from absa_bridge.formats.records import PaymentEcho
from tests.support.bank_files import SPEC, edited, input_file, new_bank

ODD = b"0123456789 +-_LTA\t\r\n\x00\x1a\xb2\xe9"


class LineByLine(BytesIO):
    def read(self, size=-1):
        return self.readline()


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Longer than one block of lines."""
    chance = Random(0)
    sets = [
        [("250655", str(111 + number), 1, chance.randrange(1, 10**7), "INV", "ANN") for number in range(size)]
        for size in (1, 5, 340, 20)
    ]
    return new_bank(tmp_path_factory.mktemp("bank")).answer(input_file(*sets))


def damaged(content, chance):
    lines = content.splitlines()
    for _ in range(chance.choice([0, 1, 1, 2, 3])):
        at = chance.choice([0, len(lines) - 1, *chance.sample(range(len(lines)), 6)])
        line, column = lines[at], chance.choice([chance.randrange(70), chance.randrange(200)])
        match chance.randrange(7):
            case 0 | 1:
                count, odd = chance.choice([1, 1, 60]), bytes([chance.choice(ODD)])
                lines[at : at + count] = [
                    one[:column] + odd + one[column + 1 :] for one in lines[at:][:count]
                ]
            case 2:
                lines[at] = line[:column]
            case 3:
                lines[at] = line + chance.choice([b"X", b" ", b"\t", b"\x1a"])
            case 4:
                lines.insert(at, chance.choice([b"", line, lines[-1]]))
            case 5:
                lines += lines[at : at + 3]
            case 6:
                lines[-chance.randrange(1, 5) :] = []
    if chance.random() < 0.3:
        lines = [line.rstrip(b" ") for line in lines]
    return chance.choice([b"\r\n", b"\n"]).join(lines) + chance.choice([b"", b"\r\n"])


def outcome(stream):
    try:
        return reply.read_reply(stream)
    except FormatError as error:
        return error.problems


def one_by_one(content):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reply, "_sum_of_echoes", lambda run: None)
        return outcome(LineByLine(content))


def test_damaged_replies_read_the_same_in_bulk(sound):
    refused = 0
    for seed in range(200):
        content = damaged(sound, Random(seed))
        found = outcome(BytesIO(content))
        assert found == one_by_one(content), f"seed {seed}"
        refused += isinstance(found, list)
    assert 50 < refused < 150


@pytest.mark.parametrize("odd", ["x", " ", "_", "\xb2"])
def test_every_column_of_an_echo_is_judged_the_same_in_bulk(tmp_path, odd):
    sound = new_bank(tmp_path).answer(input_file([("250655", "111", 1, 5, "INV", "ANN")] * 3))
    for column in range(1, PaymentEcho.length + 2):
        content = edited(sound, 5, column, odd)
        assert outcome(BytesIO(content)) == one_by_one(content), f"column {column}"


def test_sound_echoes_are_not_read_one_by_one(sound, monkeypatch):
    monkeypatch.delattr(reply._ReplyReader, "_read_payment_echo")
    assert reply.read_reply(BytesIO(sound)).echoed[SPEC.user_code][0] == 366
