"""Spreadsheets and JSON to validated requests."""
