"""The reconciliation report, in its four formats."""
