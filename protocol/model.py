"""A model is data: a header, and lists of stages whose larger parameters are matrices."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    Stage = dict[str, Any]

# `features` runs on the raw channels. The other two each run on its output.
CHAINS = ("features", "prediction", "uncertainty")
MAX_WIDTH = 200_000


class Matrix:
    """Numbers, row after row, in an array of type "f" or "d", or "b" for small whole ones."""

    def __init__(self, rows: int, columns: int, values: "array[float]") -> None:
        if rows < 1 or columns < 1 or len(values) != rows * columns:
            raise ValueError(f"{len(values)} numbers do not fill {rows} by {columns}")
        self.rows = rows
        self.columns = columns
        self.values = values


class Model:
    """A trained model. docs/model-files.md describes the header's fields."""

    def __init__(
        self, header: "dict[str, Any]", chains: "dict[str, list[Stage]]", model_id: str
    ) -> None:
        self.header = header
        self.chains = chains
        self.id = model_id
        self.runner: Any = None  # for an ONNX file, which has no stages
        self.channels: list[str] = [channel["name"] for channel in header["channels"]]
        self.slot: str = header["target"]["name"]
        self.unit: str | None = header["target"]["unit"]
        self.period = float(header["period"])
        # A row of a sniff model has so many instants of each channel. None for a stream model.
        self.instants: int | None = header.get("instants")
        self.width = len(self.channels) * (self.instants or 1)
        self.classes: list[str] | None = header["target"].get("classes")
        if not (isinstance(self.width, int) and 0 < self.width <= MAX_WIDTH):
            raise ValueError(f"a model takes 1 to {MAX_WIDTH} numbers a row")

    @property
    def value_name(self) -> str:
        """What the prediction is called in a reading or a table."""
        return self.slot if self.classes else self.slot + "_" + (self.unit or "value")
