"""Passages in, checked questions out."""
