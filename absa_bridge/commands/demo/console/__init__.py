"""`demo console`: two companies, their last month, and the console with a simulated bank behind it."""
