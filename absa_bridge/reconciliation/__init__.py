"""Matches what we sent, what the bank answered and what moved on the account, and reports on it."""
