"""Account verification: enquiries to the bank about who holds an account, and its answers."""
