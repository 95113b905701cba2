"""Ways for an SFTP server, or the network before it, to fail.

with FaultySftpServer(root) as server:
    server.lose_rename_answer()
    ...
    assert not server.armed
"""

import errno
import os
import socket
import threading
from contextlib import suppress

from absa_bridge.simulator.sftp_server import SftpServer


class FaultySftpServer(SftpServer):
    """Each fault strikes once, at its next chance, and then leaves `armed`."""

    def __init__(self, root, **options):
        super().__init__(root, **options)
        self.armed = {}

    def arm(self, when, step, fault, *, skip=0):
        """Call `fault(path)` "before" or "after" a step, once that step has passed `skip` times."""
        self.armed[when, step] = (skip, fault)

    def drop(self, step, *, skip=0):
        self.arm("before", step, self._hang_up, skip=skip)

    def go_silent(self, step, *, skip=0):
        """Neither do the step nor answer it: "connect", "login", "subsystem", "write" or any other."""
        self.arm("before", step, self._stay_silent, skip=skip)

    def drop_mid_upload(self):
        """Leave part of the file behind, however small it is."""

        def cut(path):
            os.truncate(path, path.stat().st_size // 2)
            self._hang_up(path)

        self.arm("after", "write", cut)

    def lose_rename_answer(self, *, silently=False):
        self.arm("after", "rename", self._stay_silent if silently else self._hang_up)

    def fill_disk(self, *, skip=0):
        def refuse(_):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        self.arm("before", "write", refuse, skip=skip)

    def take_after_rename(self, folder):
        """Move the file into that folder before the rename is answered."""
        self.arm("after", "rename", lambda path: path.rename(folder / path.name))

    def before(self, step, path):
        self._strike("before", step, path)

    def after(self, step, path):
        self._strike("after", step, path)

    def _strike(self, when, step, path):
        if (when, step) not in self.armed:
            return
        skip, fault = self.armed.pop((when, step))
        if skip:
            self.arm(when, step, fault, skip=skip - 1)
        else:
            fault(path)

    def _hang_up(self, _):
        self.drop_connections()
        raise ConnectionAbortedError

    def _stay_silent(self, _):
        self.stopping.wait()
        raise ConnectionAbortedError


class FreezingRelay:
    """Passes one connection on to a loopback port. After `limit` bytes either way it stops even reading."""

    def __init__(self, target_port, limit):
        self._target_port = target_port
        self._limit = limit
        self.frozen = threading.Event()

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 * 1024)
        self._sockets = [self._listener]
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._connect, daemon=True).start()
        return self

    def __exit__(self, *_):
        for line in self._sockets:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            line.close()

    def _connect(self):
        with suppress(OSError):
            client, _ = self._listener.accept()
            server = socket.create_connection(("127.0.0.1", self._target_port))
            self._sockets += [client, server]
            threading.Thread(target=self._pass_on, args=[server, client], daemon=True).start()
            self._pass_on(client, server)

    def _pass_on(self, source, target):
        passed = 0
        with suppress(OSError):
            while (data := source.recv(65536)) and not self.frozen.is_set():
                target.sendall(data)
                passed += len(data)
                if passed > self._limit:
                    self.frozen.set()
