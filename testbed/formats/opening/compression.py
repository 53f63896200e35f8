"""The bytes of a file, decompressed if its first bytes say that it is compressed."""

import bz2
import io
import lzma
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from testbed.core.errors import InputError
from testbed.formats.opening import limits

_ARROW_CODECS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}


def decompressed(path: Path, size: int | None = None) -> Iterator[bytes]:
    """Yield the contents of a file in pieces of this size, or of the usual one."""
    try:
        with path.open("rb") as file:
            stream, given = _decompressor(file, path), 0
            while piece := stream.read(size or limits.PIECE):
                if not given and piece[257:263] in (b"ustar\0", b"ustar "):
                    raise InputError("this is a tar archive; unpack it first", path)
                given += len(piece)
                if file.seekable():
                    check_expansion(given, file.tell(), path)
                yield piece
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError("no such file", path) from None
    except Exception as error:  # each codec has errors of its own
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"cannot be read: {error.strerror}", path) from None
        raise InputError(f"the file is damaged or cut short ({error})", path) from None


def check_expansion(size: int, compressed: int, path: Path) -> None:
    """Refuse a decompression bomb."""
    if size > max(limits.EXPANSION_FREE, limits.EXPANSION * compressed):
        raise InputError(f"expands more than {limits.EXPANSION} times; if that is meant, decompress it first", path)


def _decompressor(file: io.BufferedReader, path: Path) -> IO[bytes] | io.BufferedIOBase:
    magic = file.peek(10)[:10]
    if magic.startswith(b"\x1f\x8b"):
        from isal import igzip

        return igzip.GzipFile(fileobj=file, mode="rb")
    if re.match(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", magic):
        return bz2.BZ2File(file)
    if magic.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file)
    if codec := _ARROW_CODECS.get(magic[:4]):
        import pyarrow as pa

        return pa.CompressedInputStream(file, codec)
    if magic.startswith((b"\x1f\x9d", b"7z\xbc\xaf", b"Rar!\x1a")):
        raise InputError("cannot read this compression; use gzip, bzip2, xz, Zstandard, LZ4 or zip", path)
    return _zip_member(file, path) if magic.startswith(b"PK\x03\x04") else file


def _zip_member(file: io.BufferedReader, path: Path) -> IO[bytes]:
    """Open the one file of a zip archive. A workbook, which is a zip archive too, stays as it is."""
    import zipfile

    archive = zipfile.ZipFile(file)
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        check_expansion(sum(member.file_size for member in archive.infolist()), path.stat().st_size, path)
        file.seek(0)
        return file
    members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX|(^|/)\.", name)]
    if len(members) != 1:
        raise InputError(f"this zip archive holds {len(members)} files, not one; unpack it first", path)
    return archive.open(members[0])
