"""What all records share: a format number, and reading and writing as JSON."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from ..errors import DamagedRecord, UserError
from ..files import read_json, write_json
from .migrations.records import migrated

FORMAT = 4


class Part(BaseModel):
    """A typed value within a record."""

    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())


class Record(Part):
    """One JSON file. Each says its own format, since a resumed folder holds files of several formats."""

    format: int = FORMAT  # As it was stored. An older record is brought up to date in memory only.

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.from_json(read_json(path), path)

    @classmethod
    def from_json(cls, content: Any, path: Path) -> Self:
        try:
            if content.get("format", 0) > FORMAT:
                raise UserError(f"{path} has format {content['format']}, from a newer momentbench. Upgrade.")
            return cls.model_validate(migrated(cls.__name__, content))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise DamagedRecord(path) from None

    @classmethod
    def read_if_there(cls, path: Path) -> Self | None:
        return cls.read(path) if path.exists() else None

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json") | {"format": FORMAT})
