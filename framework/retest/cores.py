"""How many cores this process should use."""

import os


def available_cores() -> int:
    """The cores that it may run on, or fewer where a launcher has shared them out."""
    from joblib import cpu_count

    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(share)) if share.isdecimal() and int(share) else cpu_count()
