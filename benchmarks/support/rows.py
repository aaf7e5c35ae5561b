"""One row of the benchmarks' table."""

from dataclasses import KW_ONLY, dataclass


@dataclass
class Row:
    label: str
    value: float
    unit: str = ""
    _: KW_ONLY
    at_most: float | None = None
    at_least: float | None = None
    baseline: str = ""

    @property
    def measured(self):
        return format_value(self.value, self.unit)

    @property
    def target(self):
        bounds = {"≤": self.at_most, "≥": self.at_least}.items()
        return " ".join(
            f"{sign} {format_value(bound, self.unit)}"
            for sign, bound in bounds
            if bound is not None
        )

    @property
    def missed(self):
        return (self.at_most is not None and self.value > self.at_most) or (
            self.at_least is not None and self.value < self.at_least
        )


def format_value(value, unit=""):
    return f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()
