"""Errors whose message is meant for the user."""

from collections.abc import Sequence


class UnletterError(Exception):
    """The work failed, for the reason given."""


class UsageError(UnletterError):
    """A path, setting or model is wrong, and nothing was done. The command's status is 2."""


class ImageError(UnletterError):
    """One image cannot be read or written. Others may go on."""


class RedactionInDoubt(UnletterError):
    """A secret still matches in the redacted picture, or a line of it could not be read."""

    def __init__(self, output: object, places: Sequence[object]):
        super().__init__(output, places)
        self.output, self.places = output, places
        """What `erase` would have given, and the lines that are in doubt."""

    def __str__(self) -> str:
        return f"a secret may remain in {len(self.places)} place{'s' * (len(self.places) > 1)}"


class NonFiniteLoss(UnletterError):
    """Training has diverged."""

    def __str__(self) -> str:
        return (
            "the loss is no longer finite; the last checkpoint and model are kept. "
            "Lower learning_rate, and run the same command to resume"
        )
