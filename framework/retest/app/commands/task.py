"""`retest TASK`, for any task in the registry."""

from retest.app.config.schema import task_class
from retest.app.help import task_help


def main(arguments: list[str]) -> int:
    from retest.app.config.arguments import parse
    from retest.app.config.composing import task_request
    from retest.app.runner.run import carry_out

    name = task_class(arguments[0]).name
    return carry_out(task_request, name, parse(arguments[1:]))


def usage(arguments: list[str]) -> str:
    return task_help(task_class(arguments[0]), arguments[0], {})
