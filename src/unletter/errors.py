"""Errors whose message is meant for the user."""


class UnletterError(Exception):
    """The work failed, for the reason given."""


class UsageError(UnletterError):
    """A path, setting or model is wrong, and nothing was done. The command's status is 2."""


class ImageError(UnletterError):
    """One image cannot be read or written. Others may go on."""


class NonFiniteLoss(UnletterError):
    """Training has diverged."""
