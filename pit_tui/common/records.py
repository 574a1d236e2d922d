"""The base class of everything that is stored in a workspace or sent between processes."""

import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that rejects unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, serialize_by_alias=True, validate_by_name=True
    )

    def replace(self, **changes: object) -> Self:
        """Return a validated copy with `changes` applied.

        Use it in place of `model_copy`, which accepts an unknown key or a wrong type, and copies cached properties.
        """
        fields = {name: getattr(self, name) for name in self.model_fields_set}
        return self.model_validate(fields | changes)


def compute_hash(*parts: str) -> str:
    """Return a short, stable hash of `parts`."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
