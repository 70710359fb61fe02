"""The sampler interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Sampler(Component):
    kind: ClassVar[str] = "sampler"
