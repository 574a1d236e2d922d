"""Persistence: the library, questions, runs, migrations and clean-up."""
