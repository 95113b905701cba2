"""One module for each area of the console. `console/areas.py` lists them."""
