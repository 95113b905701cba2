"""Reconciles the disbursements that another bank pays with that bank's MT940 statements."""
