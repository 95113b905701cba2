"""`audit verify`: checks the audit trail, the archive and the ledger against each other."""
