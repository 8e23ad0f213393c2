"""Settings are read from the environment and from `.env`, each with a note of where it came from."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from xplearn.core.errors import BadInput
from xplearn.core.files import MB, read_text
from xplearn.providers.table import KEY_VARIABLES

Origin = Literal["flag", "environment", ".env", "campaign"]


@dataclass(frozen=True)
class Setting:
    value: str = field(repr=False)
    origin: Origin
    name: str

    def __str__(self) -> str:
        return f"{self.name} in .env" if self.origin == ".env" else self.name


@dataclass(frozen=True)
class Variables:
    environment: Mapping[str, str] = field(repr=False)
    dotenv: Mapping[str, str | None] = field(repr=False)

    @classmethod
    def load(cls, path: Path = Path(".env")) -> Self:
        text = read_text(path, MB) if path.is_file() else ""
        for binding in parse_stream(io.StringIO(text)):
            if binding.error:
                blank = len(binding.original.string) - len(binding.original.string.lstrip("\r\n"))
                line = binding.original.line + binding.original.string[:blank].count("\n")
                raise BadInput(f"{path}, line {line}: not of the form NAME=value")
        # With interpolation, a stranger's file could copy a key out of the environment and send it anywhere.
        return cls(os.environ, dotenv_values(stream=io.StringIO(text), interpolate=False))

    def get(self, name: str | None) -> Setting | None:
        """Return a variable from the environment, or else from `.env`. An empty value counts as unset."""
        if name is None:
            return None
        value = self.environment.get(name, "").strip()
        return Setting(value, "environment", name) if value else self.from_file(name)

    def from_file(self, name: str) -> Setting | None:
        value = (self.dotenv.get(name) or "").strip()
        return Setting(value, ".env", name) if value else None

    def secrets(self) -> list[str]:
        """Return every provider's key in the environment and in `.env`, the longest first."""
        of_servers = [name for name in (*self.environment, *self.dotenv) if re.fullmatch(r"LLM_\w+_API_KEY", name)]
        in_sight = [read(name) for name in (*KEY_VARIABLES, *of_servers) for read in (self.get, self.from_file)]
        return sorted({setting.value for setting in in_sight if setting}, key=len, reverse=True)
