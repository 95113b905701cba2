from io import BytesIO

import pytest

from fixed_width import Lines, LineTooLong, Number, Record, RecordError, Writer


class Count(Record, length=4):
    value = Number(1, 3)


class Trickle(BytesIO):
    def read(self, size=-1):
        return super().read(1)


class Endless:
    given = 0

    def read(self, size):
        self.given += size
        return b"x" * size


@pytest.mark.parametrize("stream", [BytesIO, Trickle])
@pytest.mark.parametrize(
    "content",
    [
        b"A \r\n B\r\n",
        b"A\n B",
        b"A\n B  \n\n  \n",
        b"A\r\n B\r\n\x1a",
        b"A\r\n B\x1a",
        b"\xef\xbb\xbfA\n B\n",
    ],
)
def test_line_ends_and_filling_make_no_difference(stream, content):
    assert list(Lines(stream(content))) == [(1, "A"), (2, " B")]


def test_blank_lines_keep_their_numbers():
    assert list(Lines(BytesIO(b"A\n\nB\n"))) == [(1, "A"), (3, "B")]


@pytest.mark.parametrize("ending", [b"\t", b"\v", b"\f", b"\x1c", b"\x85", b"\xa0", b"\0"])
def test_other_white_space_is_part_of_the_record(ending):
    assert list(Lines(BytesIO(b"A" + ending + b" \r\n"))) == [(1, "A" + ending.decode("latin-1"))]


def test_only_a_line_feed_ends_a_line():
    assert list(Lines(BytesIO(b"A\rB\x85C\n"))) == [(1, "A\rB\x85C")]


def test_runs_are_of_lines_that_start_alike_and_follow_one_another():
    runs = Lines(BytesIO(b"AA1\nAA2\nAB3\n\n\nAB4\nAA5\n")).runs(2)
    assert list(runs) == [(1, ["AA1", "AA2"]), (3, ["AB3"]), (6, ["AB4"]), (7, ["AA5"])]


def test_endless_line_is_refused_without_being_loaded():
    stream = Endless()
    with pytest.raises(LineTooLong, match="line 1"):
        list(Lines(stream))
    assert stream.given < 1_000_000


def test_writer_ends_each_record_with_crlf():
    stream = BytesIO()
    writer = Writer(stream)
    writer.add(Count, value=1)
    writer.extend(Count.format(value=value) for value in (2, 3))
    assert (stream.getvalue(), writer.count) == (b"001 \r\n002 \r\n003 \r\n", 3)


def test_writing_error_names_the_line_and_the_field():
    writer = Writer(BytesIO())
    writer.add(Count, value=1)
    with pytest.raises(RecordError, match=r"^line 1002: value"):
        writer.extend(Count.format(value=value) for value in range(2000))
