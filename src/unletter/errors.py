"""Errors whose message is meant for the user."""


class UnletterError(Exception):
    """The work failed, for the reason given."""


class UsageError(UnletterError):
    """A path, setting or model is wrong, and nothing was done. The command's status is 2."""


class ImageError(UnletterError):
    """One image cannot be read or written. Others may go on."""


class NonFiniteLoss(UnletterError):
    """Training has diverged."""

    def __str__(self) -> str:
        return (
            "the loss is no longer finite; the last checkpoint and model are kept. "
            "Lower learning_rate, and run the same command to resume"
        )
