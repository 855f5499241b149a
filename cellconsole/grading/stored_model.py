"""The base of the JSON files that go with a bundle."""

from pydantic import BaseModel, ConfigDict


class StoredModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
