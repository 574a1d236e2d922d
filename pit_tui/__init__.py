"""Teach a local language model your own documents."""

__version__ = "0.7.0"
