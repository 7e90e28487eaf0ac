"""A text file as numbered lines of UTF-8, a block at a time."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

import charset_normalizer
import numpy as np
import pyarrow as pa

from esqac.errors import EsqacError
from esqac.logs.columns import Reading
from esqac.logs.files import LogFile

MAX_LINE_BYTES = 1 << 20

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp932", "gb18030", "cp1252"]
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Block:
    """Whole lines, each ending in a line feed."""

    data: bytes
    first_line: int
    count: int
    is_open: bool = False
    """The block is the file's last line, and had no line break."""

    def lines(self) -> pa.Array:
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        offsets = np.concatenate([[0], ends]).astype(np.int32)
        return pa.StringArray.from_buffers(
            len(ends), pa.py_buffer(offsets), pa.py_buffer(self.data)
        )


def encoding_of(file: LogFile, reading: Reading) -> str:
    if reading.given.encoding:
        return reading.given.encoding
    sample = _telling_sample(file)
    # A stray byte, or a letter cut off at the end, must not turn all of UTF-8 into Windows-1252.
    text = sample.decode(errors="replace")
    letters = len(text) - len(text.encode("ascii", errors="ignore"))
    if b"\0" not in file.head[:64] and text.count("\ufffd") <= letters / 3:
        return "utf-8"
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1)
    fitting = [codecs.lookup(name).name for fit in matches for name in fit.could_be_from_charset]
    if not fitting:
        if reading.remembered.encoding:
            return reading.remembered.encoding
        raise EsqacError(
            f"{file.path} is not text in UTF-8, UTF-16, Shift_JIS, GB18030 or Windows-1252.\n"
            "If it is a log, name its encoding with --encoding."
        )
    return fitting[0]


def _telling_sample(file: LogFile) -> bytes:
    """Lines that are not plain ASCII; in a log the first of them can come late."""
    for block in file.blocks():
        if b"\0" in file.head[:64] or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return block[:_SAMPLE_BYTES]
        if not block.isascii():
            start = int(np.argmax(np.frombuffer(block, np.uint8) > 127))
            start = block.rfind(b"\n", 0, start) + 1
            lines = block[start : start + 16 * _SAMPLE_BYTES].splitlines()
            telling = [line for line in lines if not line.isascii()][:1000]
            return b"\n".join(telling[:-1] if len(telling) > 20 else telling)
    return b""


def read_blocks(file: LogFile, encoding: str) -> Iterator[Block]:
    """The file's lines. Bytes that are not valid in `encoding` become U+FFFD."""
    line, rest = 1, b""
    for data in _as_utf8(file, encoding):
        data = rest + data
        end = data.rfind(b"\n") + 1
        data, rest = data[:end], data[end:]
        if data:
            count = data.count(b"\n")
            yield Block(data, line, count)
            line += count
        if len(rest) > 64 * MAX_LINE_BYTES:
            raise EsqacError(
                f"{file.path}, line {line}: the line does not end (the limit is 1 MB).\n"
                "Give a log with one search a line."
            )
    if rest:
        yield Block(rest + b"\n", line, 1, is_open=True)


def _as_utf8(file: LogFile, encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    lone_return, held, done = b"", b"", 0
    for data in file.blocks():
        done += len(data)
        if encoding != "utf-8" or not data.isascii() or decoder.getstate()[0]:
            try:
                text = decoder.decode(data, final=done == file.size)
            except UnicodeError as error:
                raise EsqacError(f"{file.path}: {error}.\nCheck --encoding.") from None
            # Files joined end to end have byte-order marks in the middle too.
            data = text.replace("\ufeff", "").encode(errors="replace")
        # A carriage return alone ends lines only in a file that has no line feeds.
        lone_return = lone_return or (b" " if data.count(b"\n", 0, 1 << 16) > 0 else b"\n")
        data, held = held + data, b""
        if b"\r" in data:
            if data.endswith(b"\r"):
                data, held = data[:-1], b"\r"
            data = data.replace(b"\r\n", b"\n").replace(b"\r", lone_return)
        yield data
    if held:
        yield b"\n"
