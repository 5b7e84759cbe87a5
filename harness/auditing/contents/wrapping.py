"""What an archive holds around its members: names, comments, owners, and bytes in between."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from ...data.limits import MOST_BYTES
from . import reasons
from .files import File
from .spare import examine_bytes, examine_field

BLOCK = 2**16
GZIP, GZIP_START = b"\x1f\x8b", 10
HAS_EXTRA, HAS_NAME, HAS_COMMENT = 4, 8, 16
"""Flags of a gzip header (RFC 1952)."""
ZIP_START, MOST_DESCRIPTOR, IN_UTF_8 = 30, 24, 0x800
TIMES_AND_SIZES = 0x0001, 0x000A, 0x5455, 0x5855, 0x7855, 0x7875
"""The extra fields of a zip that hold only numbers."""
TAR_TIMES = "atime", "ctime", "mtime", "size", "uid", "gid"


def around_gzip(file: File) -> None:
    """The header of each of its parts, which keeps the name under which it was packed."""
    with file.path.open("rb") as content:
        left = 2 * MOST_BYTES
        while left > 0 and (start := content.read(GZIP_START)).startswith(GZIP):
            begins = content.tell() - GZIP_START
            if start[3] & HAS_EXTRA:
                extra = content.read(int.from_bytes(content.read(2), "little"))
                examine_bytes(file, "gzip header", extra)
            for _ in filter(None, (start[3] & HAS_NAME, start[3] & HAS_COMMENT)):
                examine_field(file, "gzip header", b"".join(_until_zero(content)))
            content.seek(begins)
            left -= _pass_part(content, left)
        if left <= 0:
            file.bar(reasons.TOO_LARGE)


def _until_zero(content: IO[bytes]) -> Iterator[bytes]:
    while (byte := content.read(1)).strip(b"\0"):
        yield byte


def _pass_part(content: IO[bytes], most: int) -> int:
    """Go to the start of the next part, and return this one's length when unpacked."""
    part, length = zlib.decompressobj(wbits=31), 0
    while not part.eof and length <= most and (block := content.read(BLOCK)):
        length += len(part.decompress(block))
    content.seek(-len(part.unused_data), 1)
    while (block := content.read(BLOCK)) and not block.strip(b"\0"):  # Zeros may lie between.
        pass
    content.seek(-len(block.lstrip(b"\0")), 1)
    return length


def around_tar(file: File, tarred: tarfile.TarFile) -> None:
    """Call this once all of its members have been read."""
    texts = {*tarred.pax_headers.values()}
    for entry in tarred:
        texts |= {entry.uname, entry.gname, entry.linkname, "" if entry.isfile() else entry.name}
        texts |= {text for name, text in entry.pax_headers.items() if name not in TAR_TIMES}
    for text in sorted(texts - {""}):
        examine_field(file, "tar header", text)
    assert tarred.fileobj
    tarred.fileobj.seek(tarred.offset)
    rest = tarred.fileobj.read(2**24)
    examine_bytes(file, "appended data", rest)
    if tarred.fileobj.read(1):
        file.bar(reasons.HIDDEN, "the archive is larger than the files that it lists")


def around_zip(file: File, zipped: zipfile.ZipFile) -> None:
    spare, end = set[bytes](), 0
    examine_field(file, "comment", zipped.comment)
    with file.path.open("rb") as content:
        for member in sorted(zipped.infolist(), key=lambda each: each.header_offset):
            examine_field(file, "comment", member.comment)
            if member.is_dir() or not (member.flag_bits & IN_UTF_8 or member.filename.isascii()):
                written = "utf-8" if member.flag_bits & IN_UTF_8 else "cp437"
                examine_field(file, "name", member.orig_filename.encode(written))
            spare.add(_between(content, end, member.header_offset))
            name, extra = struct.unpack("<HH", content.read(ZIP_START)[-4:])
            spare |= {*_extras(content.read(name + extra)[name:]), *_extras(member.extra)}
            end = content.tell() + member.compress_size
        spare.add(_between(content, end, zipped.start_dir))
        content.seek(max(0, file.path.stat().st_size - 2 * BLOCK))
        last = content.read()
    spare.add(last[last.rfind(b"PK\5\6") + 22 + len(zipped.comment) :])
    examine_bytes(file, "unlisted part", b"\n".join(sorted(spare - {b""})))


def _between(content: IO[bytes], start: int, stop: int) -> bytes:
    """Read up to `stop`. A member may be followed by its checksum and sizes."""
    content.seek(start)
    gap = content.read(min(max(0, stop - start), 2**27))
    content.seek(stop)
    return b"" if start and len(gap) <= MOST_DESCRIPTOR else gap


def _extras(extra: bytes) -> Iterator[bytes]:
    while extra:
        kind, length = (int.from_bytes(each, "little") for each in (extra[:2], extra[2:4]))
        if kind not in TIMES_AND_SIZES:
            yield extra[4 : 4 + length]
        extra = extra[4 + length :]
