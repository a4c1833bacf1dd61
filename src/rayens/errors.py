"""The errors that rayens raises on purpose."""


class InputError(ValueError):
    """A mistake in the input or the options. The message names the cause and the way out."""


class TrainingError(RuntimeError):
    """Training could not go on. The message carries the failing member's own error."""
