"""The Pydantic models that are stored in a workspace or sent between processes."""
