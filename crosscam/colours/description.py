"""What can be asked for with no photo."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from crosscam.errors import InputError

ColourName = Literal[
    "black", "white", "grey", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"
]
COLOURS: tuple[ColourName, ...] = get_args(ColourName)

Subject = Literal["people", "vehicles"]
#: The fields of a description that each kind of site takes.
PARTS: dict[Subject, tuple[str, ...]] = {"people": ("top", "bottom"), "vehicles": ("colour",)}
#: What a camera can lack for a search by description.
Lack = Literal["no colour", "no colour at times", "no crops"]


def _spelling(value: object) -> object:
    return value.strip().lower().replace("gray", "grey") if isinstance(value, str) else value


Colour = Annotated[ColourName, BeforeValidator(_spelling)]


class Description(BaseModel):
    """The colours of a person's clothes, of which one is enough, or a vehicle's one colour."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    top: Colour | None = None
    bottom: Colour | None = None
    colour: Colour | None = None

    def __str__(self) -> str:
        if self.colour:
            return f"{self.colour} vehicle"
        return ", ".join(f"{colour} {part}" for part, colour in self if colour)

    @property
    def subject(self) -> Subject:
        return "vehicles" if self.colour else "people"

    def check_for(self, subject: Subject) -> None:
        """Raise `InputError` unless it describes what the site sees."""
        if subject == "vehicles" and not self.colour:
            raise InputError("this site sees vehicles: give one colour, not a top or a bottom")
        if subject == "people" and self.colour:
            raise InputError(
                "this site sees people: give the colour of the top, the bottom or both "
                "(a site of vehicles has `subject: vehicles` in site.yaml)"
            )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.top or self.bottom) == bool(self.colour):
            raise ValueError("give a top, a bottom or both; or, for a vehicle, one colour")
        return self
