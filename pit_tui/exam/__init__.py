"""Scoring a model, and checking its replies against the documents."""
