"""What `evaluate` prints."""

from streetnose.trainer.report.words import (
    Summary,
    aligned,
    amount,
    eu_sentence,
    intervals_of,
    target_range,
)

_MAX_NAMED_COLUMNS = 8


def evaluation_text(scores: Summary) -> str:
    if "units" not in scores:
        return _unit_text(scores)
    texts = [f"{own['name']}: {_unit_text(own)}" for own in scores["units"]]
    if between := scores["precision"]:
        spread = amount(between["sd"], scores["units"][0]["unit"])
        rows = [("SD", spread), ("CV", amount(between["cv_percent"], "%")), *_epa(between)]
        texts.append(
            "\n".join([f"Between the units, on {between['intervals']} means", "", *aligned(*rows)])
        )
    return "\n\n".join(texts)


def _epa(scores: Summary) -> list[tuple[str, str]]:
    if not scores.get("epa"):
        return []
    missed = [f"{own['name']} ({target_range(own)})" for own in scores["epa"] if not own["met"]]
    return [("US EPA targets", f"missed: {', '.join(missed)}" if missed else "met on this data")]


def _unit_text(scores: Summary) -> str:
    unit, things = scores["unit"], "sniffs" if "sniffs" in scores else "intervals"
    if "accuracy" in scores:
        rows = [
            ("accuracy", f"{scores['accuracy']:.1%}"),
            ("mean confidence", f"{scores['mean_confidence']:.1%}"),
            ("unknown", f"{scores['share_unknown']:.1%}"),
        ]
    else:
        rows = [
            ("RMSE", amount(scores["rmse"], unit)),
            ("MAE", amount(scores["mae"], unit)),
            ("bias", amount(scores["bias"], unit)),
            ("R²", amount(scores["r2"])),
            ("slope", amount(scores["slope"])),
            ("intercept", amount(scores["intercept"], unit)),
        ]
    if scores.get("coverage") is not None:
        held = f"held in {scores['coverage']:.0%} of the {things}"
        rows.append(("95% uncertainty", f"±{amount(scores['mean_uncertainty'], unit)}, {held}"))
    if scores["share_ok"] is not None:
        rows.append(("quality ok", f"{scores['share_ok']:.0%} of the rows"))
    rows += _epa(scores) + (
        [("EU uncertainty", eu_sentence(scores["eu"]))] if scores.get("eu") else []
    )
    if scores.get("sniffs_left_out"):
        rows.append(("not scored", f"{scores['sniffs_left_out']} with no label or no prediction"))
    scored = f"{scores['sniffs']} sniffs" if "sniffs" in scores else intervals_of(scores)
    title = f"Model {scores['model']} for" if scores["model"] else "Readings of"
    title += f" {scores['target']}, on {scored}"
    return "\n".join(
        [title, "", *aligned(*rows), *(_confusion(scores) if "accuracy" in scores else [])]
    )


def _confusion(scores: Summary) -> list[str]:
    """Beyond a few classes, the columns go by the rows' numbers."""
    matrix = scores["confusion"]
    classes = list(next(iter(matrix.values())))
    numbered = len(classes) > _MAX_NAMED_COLUMNS
    numbers = {name: str(number + 1) for number, name in enumerate(classes)}
    rows = [
        (
            f"{numbers.get(name, '')} {name}".strip() if numbered else name,
            *(str(count or ".") for count in (*counts.values(), scores["unknown"][name])),
        )
        for name, counts in matrix.items()
    ]
    header = ("", *(numbers.values() if numbered else classes), "(unknown)")
    return ["", "True classes in rows, and answers in columns:", *aligned(header, *rows)]
