"""How much is read. A day at the bank's ceiling is 999,999 rows for each of two services."""

MB = 1_000_000

ROWS = 2_500_000
FILE_BYTES = 1000 * MB
FIELD_LENGTH = 1000
ROW_LENGTH = 100_000
"""Characters in one row of delimited text, or in one cell of a workbook."""
EMPTY_CELLS = 2_000_000
EMPTY_CELLS_A_ROW = 250
"""Cells that a file leaves out and the reader fills in: so many in all, and so many more for each row."""
HEADER_WITHIN = 50
"""The header is among this many first rows that hold anything."""

JSON_VALUE_LENGTH = 10 * MB
"""A request object is held in memory whole. Lists at the top of a file are streamed."""
JSON_VALUES = 750_000
"""In one such object. Each costs a hundred bytes or more, however short it is in the text."""
BODY_NAMES = 1000
"""In one object of a body. Each that is unknown makes a fault."""
BODY_VALUES = 560_000
"""In a body. The largest valid one has 11 for each payment, and a few more."""
BODY_DIFFERENT_NAMES = 10_000
BODY_OBJECTS = 120_000
"""Lists and objects in a body. They, and names that are not repeated, cost far more than other values."""
REQUEST_PAYMENTS = 50_000
"""In one request over REST or Kafka."""

HEADER_BYTES = 1 * MB
BODIES_AT_ONCE = 40 * MB
"""Of the calls that a server is reading, or has not answered yet."""
SMALL_BODY = 65_536
"""Always taken, since the server's buffer for any connection is as large."""
BODY_SECONDS = 300

WORKBOOK_BYTES = 250 * MB
WORKBOOK_SHEET_BYTES = 2000 * MB
WORKBOOK_TEXT_BYTES = 200 * MB
WORKBOOK_PART_BYTES = 30 * MB
WORKBOOK_INDEX_BYTES = 2 * MB
"""The list of a workbook's parts: about 25,000 of them."""
WORKBOOK_SHEETS = 500
WORKBOOK_AREAS = 100_000
"""Merged ranges in a sheet, and likewise those with conditional formatting."""
WORKBOOK_DEPTH = 64
"""Tags within tags. Real sheets have about 10."""
WORKBOOK_PACKING = 200
"""Real sheets pack about 10 to 1."""

BATCH_ROWS = 4000
BATCH_CELLS = 200_000
BATCH_CHARACTERS = 64_000
"""Few enough for their cells to stay in the processor's cache while each column is checked."""
