"""The built-in connectors to banks, and how others are found."""
