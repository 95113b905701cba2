"""The ways in: payment files, the drop folder and JSON requests."""
