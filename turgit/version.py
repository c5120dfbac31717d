"""The version of turgit."""

__version__ = "0.2.0"
