"""Payouts to IBANs through a bank's REST API, at most once each."""
