"""What the readers share: the header, the trailer, and collecting a file's problems."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, NoReturn, TypeVar

from absa_bridge.formats.common import MAX_PROBLEMS, FormatError, Problem
from absa_bridge.formats.records import Trailer, Transmitted
from fixed_width import Lines, Record, RecordError

R = TypeVar("R", bound=Record)

_MODE = slice(Transmitted.mode.offset, Transmitted.mode.end)
_OUR_RECORD_IDS = frozenset(
    {"000", "001", "020", "010", "011", "013", "014", "016", "017", "018", "019", "900", "901", "903", "999"}
)


def of_other_service(record_id: str) -> bool:
    """Services that we do not use, such as account verification, share the bank's files."""
    digits = len(record_id) == 3 and record_id.isascii() and record_id.isdigit()
    return digits and record_id not in _OUR_RECORD_IDS


class Reading:
    """One pass over a file. It goes on after a problem, so that a person sees them all at once."""

    def __init__(self, stream: IO[bytes], alike: int = 3) -> None:
        """`alike` is for `runs_until`. It covers at least a record's id."""
        self._runs = Lines(stream).runs(alike)
        self._problems: list[Problem] = []
        self._first = ""
        self.warnings: list[Problem] = []
        self.records = 0
        self.last_line = 1

    def header(self, record: type[R]) -> R:
        try:
            self.last_line, (self._first, *others) = next(self._runs, (1, [""]))
            if others:
                self._runs = chain([(self.last_line + 1, others)], self._runs)
            if not self._first:
                self._fail(1, "the file is empty")
            self.records = 1
            return record.parse(self._first, self.last_line)
        except RecordError as error:
            self._fail(error.line or 1, f"not the header of this type of file: {error.reason}")

    def until(self, trailer_id: str) -> Iterator[tuple[int, str]]:
        """The records after the header and before the trailer, which is then in `trailer`."""
        for first, run in self._runs_before(trailer_id):
            for numbered in enumerate(run, first):
                self.records += 1
                yield numbered

    def runs_until(self, trailer_id: str) -> Iterator[tuple[int, list[str]]]:
        """`until`, in lists of records that start alike. Each comes with the line of its first."""
        for first, run in self._runs_before(trailer_id):
            self.records += len(run)
            yield first, run

    def _runs_before(self, trailer_id: str) -> Iterator[tuple[int, list[str]]]:
        self.trailer: tuple[int, str] | None = None
        line = self.last_line
        try:
            for first, run in self._runs:
                if run[0].startswith(trailer_id):
                    line = first
                    self._end_with_trailer(first, run)
                    break
                line = first + len(run) - 1
                yield first, run
        except RecordError as error:
            self._fail(error.line or line, error.reason)
        self.last_line = line
        if self.trailer is None:
            self.problem(line, "the file ends without its trailer, so it is cut short or still arriving")

    def _end_with_trailer(self, line: int, run: list[str]) -> None:
        self.trailer = line, run[0]
        self.records += 1
        extra = (line + 1, run[1:]) if len(run) > 1 else next(self._runs, None)
        if extra:
            self.problem(extra[0], "there are records after the trailer")

    def parse(self, record: type[R], line: int, text: str) -> R | None:
        try:
            parsed = record.parse(text, line)
        except RecordError as error:
            self.problem(line, error.reason)
            return None
        if isinstance(parsed, Transmitted):
            self.check_mode(line, text)
        return parsed

    def pass_over(self, line: int, text: str) -> None:
        """For a record that this type of file has no use for."""
        if of_other_service(text[:3]):
            self.check_mode(line, text)
        else:
            self.problem(line, f"a record that starts {text[:6]!a} does not belong here")

    def check_mode(self, line: int, text: str) -> None:
        if text[_MODE] != self._first[_MODE]:
            found, expected = text[_MODE], self._first[_MODE]
            self.problem(line, f"{Transmitted.mode.place} is {found!a}, but the header's is {expected!a}")

    def expect(self, line: int, record: Record, source: str, **values: object) -> None:
        """Checks fields of `record` against the values that `source` implies."""
        for name, expected in values.items():
            found = getattr(record, name)
            if found != expected:
                self.problem(line, f"{record.fields[name].place} is {found}, but {source} {expected}")

    def problem(self, line: int, text: str) -> None:
        self._problems.append(Problem(line, text))
        if len(self._problems) >= MAX_PROBLEMS:
            self.finish()

    def warn(self, line: int, text: str) -> None:
        if len(self.warnings) < MAX_PROBLEMS:
            self.warnings.append(Problem(line, text))

    def _fail(self, line: int, text: str) -> NoReturn:
        raise FormatError([*self._problems, Problem(line, text)]) from None

    def finish_transmission(self) -> None:
        """Ends an INPUT, REPLY or OUTPUT."""
        if self.trailer and (trailer := self.parse(Trailer, *self.trailer)):
            self.expect(self.last_line, trailer, "the file has", records=self.records)
        self.finish()

    def finish(self) -> None:
        if self._problems:
            raise FormatError(sorted(self._problems, key=lambda problem: problem.line))
