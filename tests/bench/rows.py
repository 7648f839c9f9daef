"""A row of results: tabwire's samples, perhaps another's from the same rounds, and the target that they are held to."""

from dataclasses import dataclass, field
from statistics import median

# The time per byte at ten times the size. Quadratic work would give 10.
LINEAR = 1.5


@dataclass
class Row:
    """At most one of `less`, `within`, `later` and `under` is the target."""

    measure: str
    ours: list[float]
    against: str = ""
    theirs: list[float] = field(default_factory=list)
    less: float | None = None
    within: float | None = None
    later: float | None = None
    under: float | None = None
    unit: str = "ms"
    note: str = ""

    @property
    def comparisons(self):
        """One for each round, so that both sides of it had the same machine."""
        pairs = zip(self.ours, self.theirs, strict=True) if self.theirs else ()
        if self.later is not None:
            return [ours - theirs for ours, theirs in pairs]
        return [theirs / ours if self.less else ours / theirs for ours, theirs in pairs]

    @property
    def met(self):
        if self.under is not None:
            return median(self.ours) < self.under
        if self.less:
            return median(self.comparisons) >= self.less
        limit = self.within or self.later
        return median(self.comparisons) <= limit if limit else None

    @property
    def target(self):
        wordings = (
            (self.less, "{:g}× less"),
            (self.within, "within {:g}×"),
            (self.later, f"at most +{{:g}} {self.unit}"),
            (self.under, f"under {{:,g}} {self.unit}"),
        )
        return next((wording.format(value).strip() for value, wording in wordings if value), "")

    def _compared(self):
        values = self.comparisons
        if self.later:
            return spread(values, f" {self.unit}".rstrip() + " more")
        if self.less and median(values) >= 1:
            return spread(values, "× less")
        return spread([1 / value for value in values] if self.less else values, "× as much")

    def cells(self):
        return {
            "Measure": self.measure,
            "tabwire": spread(self.ours, f" {self.unit}"),
            "Against": self.against,
            "Its figure": spread(self.theirs, f" {self.unit}"),
            "Comparison": self._compared(),
            "Target": self.target,
            "Met": {True: "yes", False: "NO", None: ""}[self.met],
            "Note": self.note,
        }


def number(value):
    size = abs(value)
    return f"{value:,.{0 if size >= 20 or value == int(value) else 1 if size >= 3 else 2}f}"


def spread(values, suffix):
    """The median, then the least and the greatest."""
    if not values:
        return ""
    middle = number(median(values)) + suffix.rstrip()
    return middle if min(values) == max(values) else f"{middle} ({number(min(values))} to {number(max(values))})"
