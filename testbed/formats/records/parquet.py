"""Parquet files."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet

from testbed.core.errors import InputError
from testbed.formats.opening.compression import check_expansion
from testbed.formats.opening.files import Input
from testbed.formats.opening.limits import PIECE


def parquet_tables(file: Input) -> Iterator[pa.Table]:
    """Yield a file in tables of a few megabytes. Arrow must seek, so a pipe or a compressed file is read whole."""
    try:
        is_plain = file.path.is_file() and pa.OSFile(str(file.path)).read(4) == b"PAR1"
        source = pa.OSFile(str(file.path)) if is_plain else pa.BufferReader(file.read())
        reader = pyarrow.parquet.ParquetFile(source, buffer_size=PIECE, pre_buffer=False)
        groups = [reader.metadata.row_group(group) for group in range(reader.num_row_groups)]
        size, stored = sum(group.total_byte_size for group in groups), file.path.stat().st_size
        rows, given = max(1, min(1 << 16, reader.metadata.num_rows * PIECE // max(size, 1))), 0
        check_expansion(size, stored or size, file.path)
        for batch in reader.iter_batches(rows, use_threads=False):
            batch.validate(full=True)
            check_expansion(given := given + batch.nbytes, stored or size, file.path)
            yield pa.Table.from_batches([batch])
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"cannot be read as Parquet ({error})", file.path) from None
