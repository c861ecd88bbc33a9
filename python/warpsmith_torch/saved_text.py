"""Text as editors and shells save it."""

import codecs
import io
import re
import tokenize
from pathlib import Path

from .errors import InputError

MOST_BYTES = 16 << 20

# UTF-32's first, since its mark starts as UTF-16's does.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def _encoding(data: bytes, is_python: bool) -> str:
    if marked := next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None):
        return marked
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0] if is_python else "utf-8"
        data.decode(encoding)
    except (UnicodeDecodeError, SyntaxError):
        return "cp1252"
    return encoding


def read_text(file: Path, most_bytes: int = MOST_BYTES) -> str:
    """With LF line ends. What is neither UTF-8 nor marked as something else is taken for Windows-1252."""
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    if file.stat().st_size > most_bytes:
        raise InputError(f"{file} is larger than the limit of {most_bytes >> 20} MiB; use a part of it")
    data = file.read_bytes()
    return re.sub("\r\n?", "\n", data.decode(_encoding(data, file.suffix.lower() == ".py"), "replace"))
