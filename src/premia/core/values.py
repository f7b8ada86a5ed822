"""The fields of settings and dataclasses: what the cache hashes and stores of them."""

from dataclasses import fields
from typing import Any

from pydantic import BaseModel

MEMO = "memo"
"""In a dataclass field's metadata: it only remembers what the other fields imply."""


def field_values(value: Any) -> dict[str, Any]:
    """Each field of settings or of a dataclass, but for a `MEMO`."""
    if isinstance(value, BaseModel):
        return {name: getattr(value, name) for name in type(value).model_fields}
    return {f.name: getattr(value, f.name) for f in fields(value) if not f.metadata.get(MEMO)}
