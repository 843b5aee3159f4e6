"""A file that may be gzipped."""

import gzip
import zlib
from io import BufferedIOBase, BufferedReader

READ_ERRORS = OSError, EOFError, zlib.error


def unpacked(file: BufferedReader) -> BufferedIOBase:
    """The file itself, unless it is gzipped."""
    return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file


def cause_of(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
