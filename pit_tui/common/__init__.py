"""Errors, files, text normalisation and formatting."""
