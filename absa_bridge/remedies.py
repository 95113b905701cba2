"""An action is the operation that deals with an attention item or a refusal.

The command line prints it as a command, the console shows it as a button, and an alert links to it.
"""

import shlex
from collections.abc import Mapping
from string import Formatter
from typing import NamedTuple


class Action(NamedTuple):
    label: str
    operation: str
    """The command's name, such as `in-flight lost`."""
    options: str = ""
    """The rest of the command. `{name}` is filled from `arguments`, and capitals are for a person to fill."""
    arguments: Mapping[str, object] = {}

    @property
    def needs(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.options) if name]

    @property
    def command(self) -> str:
        quoted = {name: shlex.quote(str(value)) for name, value in self.arguments.items()}
        return f"absa-bridge {self.operation} {self.options.format_map(quoted)}".rstrip()

    def about(self, subject: Mapping[str, object]) -> "Action | None":
        """This action for one subject, or None if the subject lacks something that it needs."""
        arguments = {name: subject.get(name) for name in self.needs}
        return None if None in arguments.values() else self._replace(arguments=arguments)

    def as_json(self) -> dict[str, object]:
        return {
            "operation": self.operation,
            "label": self.label,
            "arguments": dict(self.arguments),
            "command": self.command,
        }
