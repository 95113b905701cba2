"""Reports for people and programs."""

SUFFIXES = (".html", ".xlsx", ".csv", ".json")
