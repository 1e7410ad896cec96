"""What a report says first: one sentence, the figures behind it, and what limits them."""

from typing import Any, NamedTuple

import pandas as pd

from streetnose.edge.linux.names import title_of
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.report.words import amount, eu_sentence

GOOD, MIXED, POOR, PLAIN = "good", "mixed", "poor", "plain"

_EPA_DAYS = 30
_LEAST_COVERAGE = 0.85
_LEAST_COMPLETENESS = 0.75


class Verdict(NamedTuple):
    tone: str
    sentence: str
    figures: list[tuple[str, str]]
    cautions: list[str]


def verdict(units: list[Comparison], summary: dict[str, Any]) -> Verdict:
    scores = [own.scores for own in units]
    first, are_several = scores[0], len(units) > 1

    def span(key: str, spell: Any) -> str:
        values = [own[key] for own in scores if own[key] is not None]
        low, high = (spell(pick(values)) if values else "undefined" for pick in (min, max))
        return low if low == high else f"{low} to {high}"

    if "accuracy" in first:
        figures = [
            (span("accuracy", "{:.1%}".format), "right"),
            (span("mean_confidence", "{:.1%}".format), "mean confidence"),
            (span("share_unknown", "{:.1%}".format), "flagged as unknown"),
        ]
        total = sum(own["sniffs"] for own in scores)
        right = round(sum(own["accuracy"] * own["sniffs"] for own in scores))
        sentence = f"{right} of {total} sniffs were named correctly"
        flagged = sum(_right_but_unknown(own.table) for own in units)
        sentence += (
            f", but {flagged} of those {'was' if flagged == 1 else 'were'} flagged as unknown."
            if flagged
            else "."
        )
        return Verdict(PLAIN, sentence, figures, _cautions(units))
    rmse = f"{span('rmse', amount)} {amount(None, first['unit'], '')}".strip()
    figures = [
        (rmse, "RMSE"),
        (span("r2", "{:.2f}".format), "R²"),
        (span("slope", "{:.2f}".format), "slope"),
    ]
    if all(own["coverage"] is not None for own in scores):
        figures.append((span("coverage", "{:.0%}".format), "within the stated 95%"))
    if not first.get("epa"):
        subject = "The sensors differ" if are_several else "The sensor differs"
        return Verdict(
            PLAIN, f"{subject} from the reference by an RMSE of {rmse}.", figures, _cautions(units)
        )
    rows = [row for own in scores for row in own["epa"]] + (
        (summary.get("precision") or {}).get("epa") or []
    )
    missed = list(dict.fromkeys(row["name"] for row in rows if not row["met"]))
    gas = title_of(first["target"])
    if missed:
        subject = "Not every unit meets" if are_several else "The sensor misses"
        sentence = f"{subject} the US EPA's {gas} target for {' and for '.join(missed)}."
    else:
        subject = f"All {len(units)} units meet" if are_several else "The sensor meets"
        sentence = f"{subject} the US EPA's {gas} targets for accuracy"
        sentence += " and precision." if summary.get("precision") else "."
    tone = POOR if missed else GOOD
    if all(own["eu"] for own in scores):
        worst = max((own["eu"] for own in scores), key=lambda own: own["percent"])
        sentence += (
            f" {'The worst' if are_several else 'Its'} EU uncertainty is {eu_sentence(worst)}."
        )
        if not missed and worst["class_figure_met"] != 1:
            tone = MIXED
    return Verdict(tone, sentence, figures, _cautions(units))


def _right_but_unknown(table: pd.DataFrame) -> int:
    is_right = table["predicted"].to_numpy() == table["actual"].to_numpy()
    return int(table["quality"][is_right].str.contains("unknown").sum())


def _cautions(units: list[Comparison]) -> list[str]:
    scores = [own.scores for own in units]
    cautions = list(dict.fromkeys(f"{caution}." for own in units for caution in own.cautions))
    first = scores[0]
    if any(own.model is None for own in units):
        cautions.append(
            "The readings came calibrated. Whether these hours served that calibration is "
            "not known."
        )
    if any(own.get("sniffs_in_training", 0) is None for own in scores):
        cautions.append(
            "This is not known to be a test: the model keeps no record of its training sniffs."
        )
    if first.get("epa"):
        days = min(
            pd.Timestamp(own["until"]) - pd.Timestamp(own["from"]) for own in scores
        ) / pd.Timedelta(days=1)
        if days < _EPA_DAYS or len(units) < 3:
            cautions.append(
                f"The EPA's field test takes {_EPA_DAYS} days and 3 units. This has "
                f"{days:.0f} and {len(units)}."
            )
    elif "interval" in first:
        cautions.append(
            "The EPA and EU figures need hourly means of NO2, O3 or CO in a known unit."
        )
    if (figures := first.get("eu")) and figures["highest_reference"] < figures["level"]:
        cautions.append(
            "The EU figure is extrapolated: the reference never passed "
            f"{amount(figures['highest_reference'], first['unit'])}."
        )
    held = [own["coverage"] for own in scores if own.get("coverage") is not None]
    if (least := min(held, default=1)) < _LEAST_COVERAGE:
        cautions.append(f"The stated uncertainty is too narrow here: it held for only {least:.0%}.")
    if (least := min(own.get("completeness", 1) for own in scores)) < _LEAST_COMPLETENESS:
        cautions.append(f"Only {least:.0%} of the period has values from both sides.")
    return cautions
