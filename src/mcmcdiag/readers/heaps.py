"""Find the one kind of damage on which HDF5 neither fails nor returns, not even for Ctrl-C.

Text and lists of dims lie in "global heaps", which have no checksum. HDF5 steps from object to
object by their sizes, so that a size of zero holds it in place for good.
"""

import re
import struct
from pathlib import Path

_HEAP = re.compile(b"GCOL\1\0\0\0")
_HEADER = struct.Struct("<H6xQ")
"""An object's number and size. The heap's own header has its size in the same place."""
_SEARCHED_BYTES = 2**23


def refuse_endless_heap(path: Path) -> None:
    """Only a large file's two ends are searched, where its labels and embedded groups are."""
    with path.open("rb") as file:
        head = file.read(16)
        if not head.startswith(b"\x89HDF") or head[14 if head[8:9] < b"\2" else 10 :][:1] != b"\10":
            return  # not HDF5 with sizes of 8 bytes
        ends = [head + file.read(_SEARCHED_BYTES)]
        if (size := path.stat().st_size) > file.tell():
            file.seek(max(size - _SEARCHED_BYTES, 0))
            ends.append(file.read())
    if any(_is_endless(end, heap.start()) for end in ends for heap in _HEAP.finditer(end)):
        raise ValueError("a heap of its text has no end")


def _is_endless(content: bytes, start: int) -> bool:
    end = min(start + int.from_bytes(content[start + 8 : start + 16], "little"), len(content))
    at = start + _HEADER.size
    while at + _HEADER.size <= end:
        number, size = _HEADER.unpack_from(content, at)
        # Object 0 is the free space, whose size includes its header. HDF5's sum wraps around.
        step = (_HEADER.size + (size + 7) // 8 * 8 if number else size) % 2**64
        if not step:
            return True
        at += step
    return False
