"""The errors that retest raises on purpose."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure."""


class NotApplicableError(InputError):
    """A pairing that cannot work: skipped in a sweep, an error when asked for alone."""


class PluginError(InputError):
    """Installed plugins contradict each other, or one breaks its interface."""
