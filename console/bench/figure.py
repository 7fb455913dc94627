"""One measured number, and what it is held against."""

from msgspec import Struct


class Figure(Struct, frozen=True):
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and not self.value <= self.at_most
        return too_high or (self.at_least is not None and not self.value >= self.at_least)

    def __str__(self) -> str:
        bounds = [
            f"{word} {bound:g}"
            for word, bound in (("at most", self.at_most), ("at least", self.at_least))
            if bound is not None
        ]
        remarks = [*(f"target {bound}" for bound in bounds), self.note, "MISSED" if self.missed else ""]
        return f"{self.name:<62} {self.value:9.4g} {self.unit:<4} {'; '.join(filter(None, remarks))}".rstrip()
