"""Writes profiles byte by byte, for cases that no recorder at hand produces."""

import struct
import zlib

KERNEL, USER = 1, 2
IP, TID, TIME, READ, CALLCHAIN = 1, 2, 4, 16, 32


def varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def chunk(kind, plain, stored=None):
    stored = plain if stored is None else stored
    header = kind + struct.pack("<II", len(stored), len(plain))
    return header + struct.pack("<I", zlib.crc32(header + stored)) + stored


def recording(*chunks):
    return b"\x89OPCORE\n\1\0\0\0" + chunk(b"SEGM", b"\0") + b"".join(chunks)


def message(*fields):
    """Protobuf, from pairs of a field's number and a number or bytes."""
    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields
    )


def words(*numbers):
    return b"".join(struct.pack("<Q", each % 2**64) for each in numbers)


def record(kind, body, mode=USER):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, mode, 8 + len(body)) + body


def perf_data(*records, fields=IP | TID, read_format=0, ids=()):
    """In pipe mode, with one clock event."""
    event = record(64, struct.pack("<IIQQQQ24x", 1, 64, 0, 1000, fields, read_format) + words(*ids))
    return b"PERFILE2" + words(16) + event + b"".join(records)


def perf_file(*records, fields):
    """In file mode, with one clock event. Every record ends in its ids and time."""
    data = b"".join(records)
    event = struct.pack("<IIQQQQQ32x", 1, 64, 0, 1000, fields, 0, 1 << 18)
    return b"PERFILE2" + words(104, 80, 104, 80, 184, len(data), *[0] * 6) + event + data


def mapping(pid, start, path, size=4096):
    return record(1, struct.pack("<iiQQQ", pid, pid, start, size, 0) + path + b"\0")


def sample(pid, address, more=b"", mode=USER):
    return record(9, struct.pack("<Qii", address, pid, pid) + more, mode)
