"""The real REST server of an office, and requests to send to it."""

import re
from contextlib import contextmanager

import httpx

from tests.support.office import payment, wait_until
from tests.support.servers import import_client


def request(id, *payments, **changes):
    """A request's JSON. Each payment is an id, or a row from `payment`."""
    rows = [payment(one) if isinstance(one, str) else one for one in payments]
    rows = [{name: value for name, value in row.items() if name != "kind"} for row in rows]
    return {"id": id, "kind": "eft", "payments": rows} | changes


class Running:
    """A command as a process, with all that it prints in a file. It keeps the office's present clock.

    It is forked, unless there are `options` for `Office.start`.
    """

    def __init__(self, office, *arguments, **options):
        self._log = office.folder / f"{arguments[0]}-{len(list(office.folder.glob('*.log')))}.log"
        with self._log.open("w") as output:
            if options:
                self.process = office.start(*arguments, stdout=output, stderr=output, **options)
            else:
                self.process = office.fork(*arguments, log=self._log)

    def output(self):
        return self._log.read_text()

    def wait_for(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output())
            assert match or not ended, self.output()
            return match

        return wait_until(found)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.output()


class Server(Running):
    def __init__(self, office, **options):
        import_client("fastapi")
        super().__init__(office, "serve", "--port", 0, **options)
        self.office = office
        self.url = self.wait_for(r"Serving on (\S+) ")[1]

    def client(self, role="submit", name=None):
        """With a new key, named after its role unless a name is given. With the role None, no key."""
        headers = {}
        if role:
            key = self.office("keys", "create", name or role, "--role", role).stdout.strip()
            headers["Authorization"] = f"Bearer {key}"
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)


@contextmanager
def serving(office, **options):
    """`with serving(office) as api:` gives a client with the key "submit". Its actor is "key:submit".

    `api.server.client("read")` gives another. The settings and the clock are those at the start.
    """
    server = Server(office, **options)
    with server.client() as client:
        client.server = server
        yield client
    server.stop()
    assert "Traceback" not in server.output(), server.output()
