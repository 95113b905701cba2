"""CSV, xlsx and JSON files to checked rows. They know nothing of payments."""
