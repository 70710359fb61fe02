"""`by=`: a sweep over the groups that the inputs hold."""

from typing import Any

from retest.app.config.building import build_task, job_config
from retest.app.config.request import Request
from retest.errors import InputError
from retest.io.selecting import distinct
from retest.utils.text import natural_order


def sweep_over_groups(request: Request) -> None:
    """Give `by_group` the values of `by`, unless it has its own."""
    values = request.values
    if not any(values.get("by", ())) or not request.inputs or not hasattr(request.task, "groups"):
        return
    if "by_group" in values and (
        "by" not in request.settings.typed or "by_group" in request.settings.typed
    ):
        return
    if len(values["by"]) > 1:
        raise InputError("by= cannot be swept. Run a command for each, or cross two with by=a+b.")
    if request.optimizes:
        raise InputError("Optuna would search over the groups of by=. Choose one with where=.")
    values.pop("by_group", None)
    # Other swept options, such as the statistic, leave the groups as they are.
    deciding = ("inputs", "where", "part", "files", "pattern", "metadata")
    points = {repr([point.get(key) for key in deciding]): point for point in request.points()}
    groups: list[str] = []
    exact = False
    for point in points.values():
        task: Any = build_task(job_config(request, point))
        groups += task.groups()
        exact |= task.loose_ids is False
    values["by_group"] = sorted(distinct(groups, exact), key=natural_order)
