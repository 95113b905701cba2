"""The few requests of SFTP version 3 that a folder needs, over a paramiko channel.

paramiko's own SFTP client cannot say that a file arrived: it drops the errors of its last pipelined
writes and of closing. Its prefetch also runs in a thread that prints a traceback when the line drops.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from paramiko import Channel, Message, SFTPAttributes, sftp

_VERSION = 3
_CHUNK = 32 * 1024  # The most that every server must accept.
_REQUESTS_IN_FLIGHT = 64
_LARGEST_PACKET = 16 * 1024 * 1024
_NO_ATTRIBUTES = 0

READ = sftp.SFTP_FLAG_READ
OVERWRITE = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE | sftp.SFTP_FLAG_TRUNC
CREATE = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE | sftp.SFTP_FLAG_EXCL

Field = str | bytes | int


class Refusal(Exception):
    """The server answered, and said no."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"the server answered {text!r}")
        self.code = code


class LineError(Exception):
    """The connection is lost or garbled, so the outcome of a request is unknown."""


@dataclass(frozen=True)
class Attributes:
    """A server may leave out any of these."""

    size: int | None
    mode: int | None
    modified: int | None


class Session:
    def __init__(self, channel: Channel, note_progress: Callable[[], None]) -> None:
        self._channel = channel
        self._note_progress = note_progress
        self._last_number = 0
        self._early_answers: dict[int, tuple[int, Message]] = {}
        self._send_packet(sftp.CMD_INIT, [_VERSION])
        kind, answer = self._receive_packet()
        if kind != sftp.CMD_VERSION or answer.get_int() != _VERSION:
            raise LineError(f"the server does not speak SFTP version {_VERSION}")

    def stat(self, path: str, *, follow_links: bool = True) -> Attributes:
        command = sftp.CMD_STAT if follow_links else sftp.CMD_LSTAT
        return _attributes(self._ask(command, path, expect=sftp.CMD_ATTRS))

    def stat_open_file(self, handle: bytes) -> Attributes:
        return _attributes(self._ask(sftp.CMD_FSTAT, handle, expect=sftp.CMD_ATTRS))

    def rename(self, path: str, new_path: str) -> None:
        # Not the posix-rename extension, which overwrites.
        self._ask(sftp.CMD_RENAME, path, new_path)

    def remove(self, path: str) -> None:
        self._ask(sftp.CMD_REMOVE, path)

    def entries(self, path: str) -> dict[str, Attributes]:
        found = {}
        with self._handle(sftp.CMD_OPENDIR, path) as handle:
            while batch := self._next_entries(handle):
                found.update(batch)
        return found

    @contextmanager
    def open(self, path: str, flags: int) -> Iterator[bytes]:
        with self._handle(sftp.CMD_OPEN, path, flags, _NO_ATTRIBUTES) as handle:
            yield handle

    def write(self, handle: bytes, source: BinaryIO) -> None:
        chunks = enumerate(iter(partial(source.read, _CHUNK), b""))
        requests = ((handle, sftp.int64(index * _CHUNK), chunk) for index, chunk in chunks)
        for number in self._send_ahead(sftp.CMD_WRITE, requests):
            self._answer(number, sftp.CMD_STATUS)

    def read(self, handle: bytes, target: BinaryIO, limit: int | None) -> None:
        """Reads until the server says that the file ends, since the size that it shows may be wrong."""

        def ask(offset: int, length: int) -> int:
            return self._send(sftp.CMD_READ, [handle, sftp.int64(offset), length])

        in_flight: deque[int] = deque()
        done = 0
        try:
            while limit is None or done <= limit:
                # No further ahead than we have come, so that a small file costs few requests.
                while len(in_flight) < min(1 + done // _CHUNK, _REQUESTS_IN_FLIGHT):
                    in_flight.append(ask(done + len(in_flight) * _CHUNK, _CHUNK))
                end = done + _CHUNK
                done += target.write(self._data(in_flight.popleft(), _CHUNK))
                while done < end:  # A server may give less than was asked.
                    done += target.write(self._data(ask(done, end - done), end - done))
        except Refusal as refusal:
            if refusal.code != sftp.SFTP_EOF:
                raise
        for number in in_flight:
            with suppress(Refusal):
                self._answer(number, sftp.CMD_DATA)

    def _data(self, number: int, most: int) -> bytes:
        data = self._answer(number, sftp.CMD_DATA).get_binary()
        if not 0 < len(data) <= most:
            raise LineError(f"the server sent {len(data)} bytes when asked for {most}")
        return data

    def _next_entries(self, handle: bytes) -> dict[str, Attributes]:
        try:
            answer = self._ask(sftp.CMD_READDIR, handle, expect=sftp.CMD_NAME)
        except Refusal as refusal:
            if refusal.code == sftp.SFTP_EOF:
                return {}
            raise
        batch = {}
        for _ in range(answer.get_int()):
            name = answer.get_binary().decode(errors="surrogateescape")
            answer.get_binary()  # The same again, as `ls -l` would show it.
            batch[name] = _attributes(answer)
        return batch

    @contextmanager
    def _handle(self, command: int, *fields: Field) -> Iterator[bytes]:
        handle = self._ask(command, *fields, expect=sftp.CMD_HANDLE).get_binary()
        try:
            yield handle
        except (Refusal, OSError):
            with suppress(Refusal):
                self._ask(sftp.CMD_CLOSE, handle)
            self._early_answers.clear()
            raise
        # Some servers report a full disk only now.
        self._ask(sftp.CMD_CLOSE, handle)

    def _send_ahead(self, command: int, requests: Iterable[Iterable[Field]]) -> Iterator[int]:
        """Yield each request's number, in order, while a bounded number of later ones are on their way."""
        in_flight: deque[int] = deque()
        for fields in requests:
            in_flight.append(self._send(command, fields))
            if len(in_flight) == _REQUESTS_IN_FLIGHT:
                yield in_flight.popleft()
        yield from in_flight

    def _ask(self, command: int, *fields: Field, expect: int = sftp.CMD_STATUS) -> Message:
        return self._answer(self._send(command, fields), expect)

    def _send(self, command: int, fields: Iterable[Field]) -> int:
        self._last_number += 1
        self._send_packet(command, [self._last_number, *fields])
        return self._last_number

    def _answer(self, number: int, expect: int) -> Message:
        while number not in self._early_answers:
            kind, answer = self._receive_packet()
            self._early_answers[answer.get_int()] = kind, answer
        kind, answer = self._early_answers.pop(number)
        if kind == sftp.CMD_STATUS and (code := answer.get_int()) != sftp.SFTP_OK:
            raise Refusal(code, answer.get_binary().decode(errors="replace"))
        if kind != expect:
            raise LineError("the server's answer does not fit the request")
        return answer

    def _send_packet(self, kind: int, fields: Iterable[Field]) -> None:
        packet = Message()
        packet.add_byte(bytes([kind]))
        for field in fields:
            if isinstance(field, sftp.int64):
                packet.add_int64(field)
            elif isinstance(field, int):
                packet.add_int(field)
            else:
                packet.add_string(field)
        body = packet.asbytes()
        with line_errors():
            self._channel.sendall(len(body).to_bytes(4) + body)
        self._note_progress()

    def _receive_packet(self) -> tuple[int, Message]:
        size = int.from_bytes(self._receive(4))
        if not 0 < size <= _LARGEST_PACKET:
            raise LineError("the server sent something that is not SFTP")
        body = self._receive(size)
        self._note_progress()
        return body[0], Message(body[1:])

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            with line_errors():
                part = self._channel.recv(size - len(data))
            if not part:
                raise LineError("the connection was lost")
            data += part
        return data


@contextmanager
def line_errors() -> Iterator[None]:
    """paramiko hands on whatever its thread met, of any type. Keep that apart from a local file's errors."""
    try:
        yield
    except Exception as error:
        raise LineError(f"the connection was lost ({error!r})") from error


def _attributes(answer: Message) -> Attributes:
    flags = answer.get_int()
    size = answer.get_int64() if flags & SFTPAttributes.FLAG_SIZE else None
    if flags & SFTPAttributes.FLAG_UIDGID:
        answer.get_bytes(8)
    mode = answer.get_int() if flags & SFTPAttributes.FLAG_PERMISSIONS else None
    modified = None
    if flags & SFTPAttributes.FLAG_AMTIME:
        _accessed, modified = answer.get_int(), answer.get_int()
    if flags & SFTPAttributes.FLAG_EXTENDED:
        for _ in range(answer.get_int()):
            _name, _value = answer.get_binary(), answer.get_binary()
    return Attributes(size, mode, modified)
