"""Selecting, downloading and running language models."""
