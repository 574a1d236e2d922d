"""One module for each use case. Only here does a workspace meet an algorithm."""
