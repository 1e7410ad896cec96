"""One HTML page that opens offline."""

from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined

from streetnose.edge.linux.names import title_of
from streetnose.protocol.durations import format_duration
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.carrying import Carrying, error_of
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.data import units as measures
from streetnose.trainer.report import plots, words
from streetnose.trainer.report.verdict import verdict
from streetnose.trainer.training.sealing import VERSION


class Picture(NamedTuple):
    source: str
    caption: str
    is_wide: bool = False


def report_page(units: list[Comparison], summary: dict[str, Any], carrying: Carrying | None) -> str:
    first = units[0]
    labels = [own.name for own in units] if units[1:] else ["sensor"]
    if "accuracy" in first.scores:
        pictures = {
            "answers": [_confusion(own, len(units) > 1) for own in units],
            "parts": _parts(first.model),
        }
    else:
        pictures = _amounts(units, labels)
    if carrying:
        pictures["transfer"] = _transfer(first, carrying)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "amount": words.amount,
        "target_range": words.target_range,
        "duration": format_duration,
    }
    environment.filters["percent"] = lambda share, digits=0: (
        "" if share is None else f"{share:.{digits}%}"
    )
    environment.filters["time"] = lambda iso: iso[:16].replace("T", " ")
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        title=title_of(first.scores["target"]),
        verdict=verdict(units, summary),
        units=units,
        first=first,
        is_crowd=plots.is_crowd(units),
        precision=summary.get("precision"),
        pictures=pictures,
        carrying=carrying,
        error_before=summary.get("error_before_transfer"),
        error_after=error_of(first),
        notes=list(dict.fromkeys(note for own in units for note in own.notes)),
        celsius=measures.CELSIUS[first.standard],
        version=VERSION,
        today=f"{datetime.now(UTC):%Y-%m-%d}",
    )


def _amounts(units: list[Comparison], labels: list[str]) -> dict[str, list[Picture]]:
    first = units[0]
    pictures = {
        "agreement": [
            Picture(
                plots.scatter(units, labels if units[1:] else ()),
                "The sensor against the reference.",
            )
        ],
        "uncertainty": [],
    }
    if all("uncertainty" in own.table for own in units):
        caption = (
            "How often the stated uncertainty held. The curve should pass through the dot, or "
            "above it."
        )
        pictures["uncertainty"].append(Picture(plots.coverage(units), caption))
    if "interval" not in first.scores:
        pictures["agreement"].append(
            Picture(plots.residuals(units, "actual", "Reference"), "Errors against the true value.")
        )
        return pictures
    caption = f"Means of {format_duration(first.scores['interval'])}, by their start in UTC."
    pictures["series"] = [Picture(plots.series(units, labels), caption, True)]
    pictures["residuals"] = [
        *(
            Picture(plots.residuals(units, role, name), f"Errors against {role}.")
            for role, name in first.weather.items()
        ),
        Picture(plots.residuals(units, "time", ""), "Errors against time. A trend is drift.", True),
    ]
    caption = "The share of each day's intervals that have a mean. One needs 75% of its minutes."
    pictures["completeness"] = [Picture(plots.completeness(units, labels), caption, True)]
    if first.scores["slope"] is not None and first.table["actual"].max() > 0:
        u_ref = first.scores["eu"]["u_ref"] if first.scores["eu"] else 0.0
        caption = (
            "The EU's relative expanded uncertainty. It is dotted beyond the highest reference "
            "value."
        )
        pictures["uncertainty"].append(Picture(plots.eu_curve(units, u_ref), caption))
    return pictures


def _confusion(unit: Comparison, is_one_of_many: bool) -> Picture:
    matrix = unit.scores["confusion"]
    counts = np.array([list(row.values()) for row in matrix.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    texts = np.where(counts > 0, counts.astype(str), "")
    source = plots.grid(
        shares, list(matrix), list(next(iter(matrix.values()))), texts, ("Answer", "True class")
    )
    caption = (
        "Confusion matrix"
        + f" of {unit.name}" * is_one_of_many
        + ": how many sniffs got each answer."
    )
    return Picture(source, caption, counts.shape[1] > 6)


def _parts(model: Model | None) -> list[Picture]:
    parts = (model and model.header.get("parts")) or {}
    captions = {
        "selected": (
            "Selected windows: the share of each phase that lies in a selected composite vector."
        ),
        "weights": "How much each phase of each channel counts in the answer.",
    }
    pictures = []
    for key in filter(parts.get, captions):
        assert model
        shares = np.array(parts[key])
        texts = [[f"{share:.0%}" for share in row] for row in shares]
        shades = shares / (1 if key == "selected" else max(shares.max(), 1e-12))
        source = plots.grid(shades, model.channels, parts["phases"], texts, ("Phase", "Channel"))
        pictures.append(Picture(source, captions[key]))
    return pictures


def _transfer(unit: Comparison, carrying: Carrying) -> list[Picture]:
    pictures, before = [], carrying.before
    is_a_classifier = "accuracy" in unit.scores
    if before and is_a_classifier:
        pictures.append(
            _confusion(before, False)._replace(
                caption="Before: the master's model on the same sniffs."
            )
        )
    elif before:
        both, names = [unit, before], ["after", "before"]
        if "interval" in unit.scores:
            pictures.append(
                Picture(
                    plots.series(both, names), "Before is the master's model on this unit.", True
                )
            )
        pictures.append(
            Picture(plots.scatter(both, names), "Before and after, against the reference.")
        )
    if carrying.errors:
        label = (
            "Share of wrong answers"
            if is_a_classifier
            else f"RMSE {words.amount(None, unit.scores['unit'], '')}"
        )
        caption = "The error against the number of samples. Each point is a transfer of its own"
        caption += f", from {carrying.master}." if carrying.master else "."
        pictures.append(
            Picture(
                plots.by_samples(carrying.errors, error_of(before) if before else None, label),
                caption,
            )
        )
    return pictures
