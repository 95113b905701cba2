"""The four steps of an envelope: resolve, check funds, block funds and disburse."""
