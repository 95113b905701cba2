"""A real SMTP server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.servers import HOST, free_port


class MailServer:
    """Listens while it is entered. Entered again, it has the same port, so a test can play an outage."""

    def __init__(self):
        self.port = free_port()
        self.url = f"mailto://{HOST}:{self.port}?from=bridge@example.com&to=treasury@example.com"
        self._mails = []

    def __enter__(self):
        self._controller = Controller(self, hostname=HOST, port=self.port, server_hostname="localhost")
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self._mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def take(self):
        """The mails since the last call."""
        mails, self._mails = self._mails, []
        return mails

    def subjects(self):
        return [mail["subject"] for mail in self.take()]
