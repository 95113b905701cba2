"""`make bench`. Each module has `measure()`, which gives its figures."""
