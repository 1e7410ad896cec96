"""What all of the report's figures share: their look, and becoming SVG that needs no script."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# They stay apart for readers who do not tell red from green.
COLOURS = ("#0b6fb8", "#d55e00", "#009e73", "#b5539c", "#c79100", "#56b4e9", "#7a5c3e", "#6f42c1")
INK, GREY = "#1c2733", "#8794a1"
WIDE, HALF = (9.6, 3.1), (4.7, 3.7)

_STYLE: Any = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "svg.hashsalt": "streetnose",
    "text.parse_math": False,  # users' names may hold dollars
    "xtick.color": INK,
    "ytick.color": INK,
}
_MAX_LETTERS, _LETTERS_AN_INCH = 40, 12

Arguments = ParamSpec("Arguments")


def as_image(draw: Callable[Arguments, Axes]) -> Callable[Arguments, str]:
    """In an image, nothing that a user has named can act on the page."""

    @wraps(draw)
    def image(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            figure = draw(*args, **kwargs).figure
            assert isinstance(figure, Figure)
            figure.savefig(content, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()

    return image


def new_axes(size: tuple[float, float], x: str = "", y: str = "") -> Axes:
    return Figure(size).add_subplot(xlabel=x, ylabel=y)


def dated(axes: Axes) -> Axes:
    locator = dates.AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.margins(x=0.005)
    return axes


def legend_above(axes: Axes) -> None:
    """As many abreast as fit, or the legend would squeeze the plot."""
    handles, labels = axes.get_legend_handles_labels()
    labels = [own[:_MAX_LETTERS] for own in labels]
    room = _LETTERS_AN_INCH * axes.figure.bbox.width / axes.figure.dpi
    columns = max(int(room // (max(map(len, labels)) + 8)), 1)
    axes.legend(
        handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2
    )
