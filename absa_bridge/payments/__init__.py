"""Payments: their fields, the queue, the guards, and hold, release, cancel and retry."""
