"""A prompt template only fills in `$names`, so an untrusted one cannot run code."""

from string import Template
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from xplearn.core.data import Data

Text = Annotated[str, Field(max_length=20_000)]


class Templates(Data):
    placeholders: ClassVar[dict[str, set[str]]]
    """Each field that is a template is listed with the names that it may use. The other fields are plain text."""

    @model_validator(mode="after")
    def _uses_known_placeholders(self) -> Self:
        for key, allowed in self.placeholders.items():
            text = getattr(self, key)
            template = Template(text)
            if not template.is_valid() or not allowed.issuperset(template.get_identifiers()):
                names = ", ".join(f"${name}" for name in sorted(allowed))
                raise ValueError(f"{key} may use only {names}; write $$ for a dollar sign")
            if text.replace("$$", "").count("$") > len(template.get_identifiers()):
                raise ValueError(f"{key} may use each placeholder only once")
        return self


def fill(template: str, **values: object) -> str:
    return Template(template).substitute(values).strip()
