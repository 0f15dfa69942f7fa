"""The library's exception."""


class Error(RuntimeError):
    """Base of every error that Recurra raises. The message names the node, tensor and values concerned."""

    __module__ = "recurra"
