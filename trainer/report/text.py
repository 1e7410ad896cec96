"""Summaries for a terminal."""

from typing import Any

from streetnose.protocol.durations import format_duration

Summary = dict[str, Any]


def training_text(model: Summary) -> str:
    """`model` is what `inspect` gives."""
    target, origin, scores = model["target"], model["origin"], model["validation"]
    unit = target["unit"]
    baseline = "weather only" if scores["has_weather"] else "a constant"
    lines = [
        f"Model {model['id']} for {target['name']}, from {_intervals(scores | origin)}",
        "",
        "RMSE on held-out blocks of that time:",
        *_table(
            (f"this model ({origin['method']})", _amount(scores["rmse"], unit)),
            ("linear regression", _amount(scores["linear_rmse"], unit)),
            (baseline, _amount(scores["weather_only_rmse"], unit)),
        ),
    ]
    if not scores["gas_sensors_help"]:
        lines += [
            "",
            f"The gas sensors add nothing beyond chance: {baseline} does about as well.",
            f"Do not take this model to measure {target['name']}. Check the sensors, the channels",
            "and the two files' clocks.",
        ]
    return "\n".join(lines)


def model_text(model: Summary) -> str:
    origin = model["origin"]
    channels = [(c["name"], f"{c['low']:.6g} to {c['high']:.6g}") for c in model["channels"]]
    stages = [(name, " > ".join(kinds)) for name, kinds in model["stages"].items()]
    return "\n".join(
        [
            training_text(model),
            "",
            f"Trained by streetnose {origin['streetnose']} on {origin['log']}, against "
            f"{model['target']['column']} in {origin['reference']}",
            "",
            f"Channels, sampled every {format_duration(model['period'])}, and their ranges:",
            *_table(*channels),
            "",
            f"Stages, with {model['support_vectors']} support vectors:",
            *_table(*stages),
        ]
    )


def evaluation_text(scores: Summary) -> str:
    unit = scores["unit"]
    held = f"{scores['coverage']:.0%} of the intervals"
    return "\n".join(
        [
            f"Model {scores['model']} for {scores['target']}, on {_intervals(scores)}",
            "",
            *_table(
                ("RMSE", _amount(scores["rmse"], unit)),
                ("MAE", _amount(scores["mae"], unit)),
                ("bias", _amount(scores["bias"], unit)),
                ("R²", _amount(scores["r2"])),
                ("slope", _amount(scores["slope"])),
                ("intercept", _amount(scores["intercept"], unit)),
                (
                    "95% uncertainty",
                    f"±{_amount(scores['mean_uncertainty'], unit)}, held in {held}",
                ),
                ("quality ok", f"{scores['share_ok']:.0%} of the rows"),
            ),
        ]
    )


def _intervals(summary: Summary) -> str:
    length = format_duration(summary["interval"])
    return f"{summary['intervals']} means of {length}, {summary['from']} to {summary['until']}"


def _amount(value: float | None, unit: str | None = None) -> str:
    if value is None:
        return "undefined"
    digits = f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return f"{digits} {unit or ''}".rstrip()


def _table(*rows: tuple[str, str]) -> list[str]:
    width = max(len(label) for label, _ in rows)
    return [f"  {label:<{width}}  {value}" for label, value in rows]
