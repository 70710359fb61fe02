"""How many cores this process should use."""

import os
from contextlib import AbstractContextManager, nullcontext

# Without CPU binding, only these say how much of its node a Slurm job has.
_ALLOCATIONS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")


def allocated_cores() -> int:
    """The cores that it may run on, or fewer where Slurm has allotted fewer."""
    from joblib import cpu_count

    return min([cpu_count(), *_counts(*_ALLOCATIONS)])


def available_cores() -> int:
    """The allocated cores, or fewer where a launcher has shared them out."""
    return min([allocated_cores(), *_counts("OMP_NUM_THREADS")])


def threads_within_allocation() -> AbstractContextManager:
    """Keep BLAS to Slurm's allocation. Setting a variable would also reach a user's pipeline."""
    if not _counts(*_ALLOCATIONS):
        return nullcontext()
    import scipy.linalg  # noqa: F401  (only a BLAS that is loaded can be limited)
    from threadpoolctl import ThreadpoolController

    pools, cores = ThreadpoolController(), allocated_cores()
    too_many = [pool["num_threads"] for pool in pools.info() if pool["num_threads"] > cores]
    return pools.select(num_threads=too_many).limit(limits=cores)


def _counts(*variables: str) -> list[int]:
    values = (os.environ.get(name, "") for name in variables)
    return [int(value) for value in values if value.isdecimal() and int(value)]
