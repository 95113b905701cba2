"""The bank's side is the real `gpg`, called directly, with none of our code."""

import subprocess

IN_2020 = ("--faked-system-time", "20200101T000000!")
LATER_IN_2020 = ("--faked-system-time", "20200201T000000!")


class Gpg:
    def __init__(self, home):
        self.home = home

    def run(self, *arguments, data=b"", passphrase=""):
        options = ["--batch", "--pinentry-mode", "loopback", "--trust-model", "always", "--status-fd", "2"]
        command = ["gpg", "--homedir", self.home, *options, f"--passphrase={passphrase}", *arguments]
        return subprocess.run(command, input=data, capture_output=True, check=True)

    def __call__(self, *arguments, **more):
        return self.run(*arguments, **more).stdout

    def make(self, name, *options, kind="future-default", expires="never", passphrase=""):
        self(
            *options,
            "--quick-gen-key",
            f"<{name}@example.org>",
            kind,
            "default",
            expires,
            passphrase=passphrase,
        )

    def fingerprint(self, name):
        return self("--with-colons", "-k", f"<{name}@example.org>").decode().split("fpr:::::::::")[1][:40]

    def public(self, *names):
        return b"".join(self("--armor", "--export", f"<{name}@example.org>") for name in names)

    def secret(self, name, passphrase=""):
        return self("--armor", "--export-secret-keys", f"<{name}@example.org>", passphrase=passphrase)

    def message(self, data, *options, by=("bank",), to="us"):
        signers = [word for name in by for word in ("--sign", "-u", f"<{name}@example.org>")]
        recipients = ["--encrypt", "-r", f"<{to}@example.org>"] if to else []
        return self(*options, *signers, *recipients, data=data)
