"""Failures that get one line, whether they end a command or one job of a sweep."""

import errno
import traceback

OUT_OF_MEMORY = "Memory ran out. Use fewer features or measurements, or a larger machine."


def full_disk(error: BaseException | None) -> OSError | None:
    """The error of a full disk or quota. Cleaning up after it may have raised another."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return error
        error = error.__cause__ or error.__context__
    return None


def early_exit(error: SystemExit) -> str:
    """retest never calls `sys.exit`, so even status 0 means that work was left undone."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"A plugin called sys.exit({error.code!r}) before the work was done "
        f"({place.filename}, line {place.lineno})."
    )
