"""A set of sequence numbers, held as runs."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class Ranges:
    """`runs` are pairs of first and last: rising, and with a gap between any two."""

    def __init__(self, runs: "Iterable[Sequence[int]]" = ()) -> None:
        self.runs: list[tuple[int, int]] = []
        for first, last in runs:
            self.add(first, last)

    def __bool__(self) -> bool:
        return bool(self.runs)

    def __contains__(self, number: int) -> bool:
        place = self._place(number)
        return place < len(self.runs) and self.runs[place][0] <= number

    def count(self) -> int:
        return sum(last - first + 1 for first, last in self.runs)

    def add(self, first: int, last: int) -> None:
        if first > last:
            return
        start = end = self._place(first - 1)
        while end < len(self.runs) and self.runs[end][0] <= last + 1:
            first, last = min(first, self.runs[end][0]), max(last, self.runs[end][1])
            end += 1
        self.runs[start:end] = [(first, last)]

    def remove(self, first: int, last: int) -> None:
        if first > last:
            return
        start = end = self._place(first)
        kept = []
        while end < len(self.runs) and self.runs[end][0] <= last:
            kept += [(self.runs[end][0], first - 1), (last + 1, self.runs[end][1])]
            end += 1
        self.runs[start:end] = [run for run in kept if run[0] <= run[1]]

    def without(self, other: "Ranges") -> "Ranges":
        rest = Ranges(self.runs)
        for first, last in other.runs:
            rest.remove(first, last)
        return rest

    def pop_lowest(self) -> int:
        lowest = self.runs[0][0]
        self.remove(lowest, lowest)
        return lowest

    def _place(self, number: int) -> int:
        """The first run that ends at the number or later. MicroPython has no bisect."""
        low, high = 0, len(self.runs)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.runs[middle][1] < number else (low, middle)
        return low
