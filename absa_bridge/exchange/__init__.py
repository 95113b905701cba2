"""The exchange with Absa: numbering and sending our files, and applying the bank's."""
