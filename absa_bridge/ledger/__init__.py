"""The ledger: tables, migrations, status changes and the audit trail."""
