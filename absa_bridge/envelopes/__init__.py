"""Benefit envelopes: resolve, check funds, block funds and disburse."""
