"""A case is a body and a labelling (the paper's Table 1)."""

from collections.abc import Sequence
from typing import NamedTuple

from celmnav.errors import InputError
from celmnav.pipeline.paper_labels import LABELLINGS
from celmnav.pipeline.state import POLE, POLE_AND_PHASE
from celmnav_ground.study.published import LETTERS

METHODS = ("CELM", "CNN", "HCELM", "HCELM3")
CANONICAL_METHODS = {"canonical": POLE, "canonical+phase": POLE_AND_PHASE}  # and what each knows of the spin


class Case(NamedTuple):
    body: str
    labelling: str

    @property
    def number(self) -> int:
        return LABELLINGS.index(self.labelling) + 1

    @property
    def frame(self) -> str:
        """Where the labels live: the image, AS or W."""
        return "image" if self.number == 1 else self.labelling.partition("_")[0].upper()

    def __str__(self) -> str:
        return f"{LETTERS.get(self.body, self.body + '-')}{self.number}"


def choose_cases(bodies: Sequence[str], patterns: Sequence[str]) -> list[Case]:
    """The cases, in the paper's order, that are named by `all`, their name, their labelling, their body or `last`."""
    cases = [Case(body, labelling) for labelling in LABELLINGS for body in bodies]

    def names(case: Case) -> set[str]:
        spellings = "all", case, f"{case.body}-{case.number}", LETTERS.get(case.body, "all"), case.number, *case
        return {str(name).lower() for name in spellings} | ({"last"} if case.body == bodies[-1] else set())

    for pattern in patterns:
        if not any(pattern.lower() in names(case) for case in cases):
            cure = f"name a case such as {cases[0]}, a body ({', '.join(bodies)}) or a labelling (1 to 5)"
            raise InputError(f"case {pattern}", "it is not in this study", cure)
    return [case for case in cases if any(pattern.lower() in names(case) for pattern in patterns)]
