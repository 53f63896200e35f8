"""What the readers refuse. Each limit lies well above real use, and is met before the memory is spent."""

MB = 1 << 20

PIECE = 4 * MB  # how much is read and parsed at a time
RECORD = 64 * MB  # a line, a row or a document, after decompression
WHOLE_FILE = 1024 * MB  # a file that cannot be streamed: one JSON value, a workbook, TREC topics
TOML_FILE = 1 * MB
EXPANSION = 400  # of a compressed file, once it has given more than EXPANSION_FREE
EXPANSION_FREE = 128 * MB
NESTING = 50  # of JSON and TOML
OPEN_ELEMENTS = 10_000  # of HTML
COLUMNS = 5_000
CELLS = 20_000_000  # rows times columns, of a sheet or of a block of JSON records


def in_words(size: int) -> str:
    """Return a size in bytes as messages give it."""
    return f"{size // MB:,} MB"
