"""The errors that retest raises on purpose."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure."""


class NotApplicableError(InputError):
    """A pairing that cannot work: skipped in a sweep, an error when asked for alone."""


class PluginError(InputError):
    """Installed plugins contradict each other, or one breaks its interface."""


class MeasurementError(ValueError):
    """A distance or a transform cannot take one row. The caller adds where that row came from."""

    def __init__(self, row: int, problem: str, column: int | None = None) -> None:
        super().__init__(f"Row {row} {problem}")
        self.row, self.problem, self.column = int(row), problem, column
