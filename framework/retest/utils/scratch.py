"""Temporary files for values that are too many for memory."""

import mmap
import os
import shutil
import tempfile
import weakref

import numpy as np

from retest.utils.limits import TooLargeError

_CURE = "Make room there, or set TMPDIR to a folder on a larger disk."


class Pages(mmap.mmap):
    """A temporary file, mapped for reading."""

    def release(self) -> None:
        """Give back the memory that reading has taken. It can be read again."""
        self.madvise(mmap.MADV_DONTNEED)


class Scratch:
    """A file that only its owner can read. It has no name, so it ends with the process."""

    def __init__(self, size: int) -> None:
        """`size` is the number of bytes that it is expected to take."""
        self._folder = tempfile.gettempdir()
        if size > (free := shutil.disk_usage(self._folder).free):
            raise TooLargeError(
                f"The values need a temporary file of {size / 2**30:.1f} GiB in {self._folder}, "
                f"where {free / 2**30:.1f} GiB is free. {_CURE}"
            )
        self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, offset: int, values: np.ndarray) -> None:
        left = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
        try:
            while left:
                size = os.pwrite(self._file.fileno(), left, offset)
                left, offset = left[size:], offset + size
            return
        except OSError as error:
            cause = error.strerror
        # Raised out here, or it would pass for a fault of the disk that holds the results.
        raise TooLargeError(f"Cannot write a temporary file in {self._folder}: {cause}. {_CURE}")

    def read(self, offset: int, into: np.ndarray) -> None:
        left = into.view(np.uint8).data
        while left:
            if not (size := os.preadv(self._file.fileno(), [left], offset)):
                raise EOFError("Values were read before they were written.")
            left, offset = left[size:], offset + size

    def mapped(self) -> Pages:
        return Pages(self._file.fileno(), 0, access=mmap.ACCESS_READ)
