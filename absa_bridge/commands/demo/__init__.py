"""`demo`: the whole story against the simulator."""
