"""The child process in which models run, and its client."""
