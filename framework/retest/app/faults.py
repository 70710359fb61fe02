"""Why a command, or one job of a sweep, gave no result."""

import errno
import traceback
from dataclasses import dataclass
from typing import Literal

from retest.app.secrets import redact
from retest.errors import InputError, NotApplicableError


@dataclass(frozen=True)
class Failure:
    kind: Literal["not applicable", "bad input", "error"]
    cause: str
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if full := full_disk(error):
            return cls(
                "bad input",
                f"{full.strerror}. Make room and run this again, or give out= on another disk. "
                "A sweep or `execute` carries on if given the same out= folder.",
            )
        if isinstance(error, InputError):
            skipped = isinstance(error, NotApplicableError)
            return cls("not applicable" if skipped else "bad input", redact(str(error)))
        if isinstance(error, MemoryError):
            cure = "Use fewer features or measurements, or a larger machine."
            return cls("bad input", f"Memory ran out. {cure}")
        if isinstance(error, OSError) and error.filename:
            return cls("bad input", redact(f"{error.filename}: {error.strerror}."))
        if isinstance(error, SystemExit):  # retest never calls it, so even status 0 is a fault
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"A plugin called sys.exit({error.code!r}) before the work was done"
            return cls("error", redact(f"{cause} ({place.filename}, line {place.lineno})."))
        details = "".join(traceback.format_exception(error))
        return cls("error", redact(f"{type(error).__name__}: {error}"), redact(details))

    @property
    def exit_status(self) -> int:
        return 3 if self.kind == "error" else 2


def full_disk(error: BaseException | None) -> OSError | None:
    """The error of a full disk or quota. Cleaning up after it may have raised another."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return error
        error = error.__cause__ or error.__context__
    return None
