"""A model's card: what it was trained on, under which terms, and how well it does."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from irispole.core.bundle import Bundle
from irispole.core.errors import MALFORMED, UsageError
from irispole.core.schema import checked


@dataclass(frozen=True)
class Card:
    data: list[str]
    terms: list[str]
    research_only: bool
    training: list[str]
    figures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, bundle: Bundle) -> Card:
        try:
            return checked(json.loads(bundle.files["card.json"]), cls)
        except MALFORMED as error:
            raise UsageError(
                f"the {bundle.task}'s bundle holds no card that can be read: {error!r}"
            ) from None

    def files(self) -> dict[str, bytes]:
        return {"card.json": json.dumps(asdict(self), indent=1).encode()}

    def text(self) -> str:
        limit = ["For research and non-commercial use only."] * self.research_only
        sections = {
            "Data": self.data,
            "Terms": limit + self.terms,
            "Training": self.training,
            "Measured on the validation split": [f"{name}: {value}" for name, value in self.figures.items()],
        }
        return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)
