"""What `train`, `transfer` and `inspect` print."""

from streetnose.protocol.durations import format_duration
from streetnose.trainer.report.words import Summary, aligned, amount, intervals_of


def training_text(model: Summary) -> str:
    """`model` is what `inspect` gives."""
    return _sniff_training(model) if "instants" in model else _stream_training(model)


def _sniff_training(model: Summary) -> str:
    target, origin, scores = model["target"], model["origin"], model["validation"]
    held_out = f", never splitting a {scores['group']}" if scores["group"] else ""
    lines = [f"Model {model['id']} for {target['name']}, from {scores['sniffs']} sniffs"]
    if "classes" in target:
        chosen = origin["method"], origin["baseline"]
        rows = [("method", "baseline", "accuracy", "Brier score", "")] + [
            (
                *(own["method"], own["baseline"], f"{own['accuracy']:.1%}", _brier(own)),
                "this model" * ((own["method"], own["baseline"]) == chosen),
            )
            for own in scores["candidates"]
        ]
        lines += [f"Classes: {', '.join(target['classes'])}", "", f"On held-out sniffs{held_out}:"]
        return "\n".join(lines + aligned(*rows))
    errors = [
        (
            f"baseline: {name}"
            + f" (this model, {origin['method']})" * (name == origin["baseline"]),
            amount(own["rmse"], target["unit"]),
        )
        for name, own in scores["baselines"].items()
    ]
    return "\n".join([*lines, "", f"RMSE on held-out sniffs{held_out}:", *aligned(*errors)])


def _brier(candidate: Summary) -> str:
    return f"{candidate['brier']:.3f}" if "brier" in candidate else ""


def _parts(model: Summary) -> list[str]:
    parts, lines = model.get("parts") or {}, list[str]()
    titles = {
        "selected": "The share of each phase that lies in a selected composite vector:",
        "weights": "How much each phase of each channel counts:",
    }
    for key in filter(parts.get, titles):
        digits = int(key == "weights")
        rows = [
            (channel["name"], *(f"{share:.{digits}%}" for share in shares))
            for channel, shares in zip(model["channels"], parts[key], strict=True)
        ]
        lines += [titles[key], *aligned(("", *parts["phases"]), *rows), ""]
    return lines


def _stream_training(model: Summary) -> str:
    target, origin, scores = model["target"], model["origin"], model["validation"]
    unit = target["unit"]
    baseline = "weather only" if scores["has_weather"] else "a constant"
    lines = [
        f"Model {model['id']} for {target['name']}, from {intervals_of(scores | origin)}",
        "",
        "RMSE on held-out blocks of that time:",
        *aligned(
            (f"this model ({origin['method']})", amount(scores["rmse"], unit)),
            ("linear regression", amount(scores["linear_rmse"], unit)),
            (baseline, amount(scores["weather_only_rmse"], unit)),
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
    stages = [(name, " > ".join(kinds)) for name, kinds in model["stages"].items() if kinds]
    sampling = [f"{model['instants']} instants each"] if "instants" in model else []
    sampling += [f"sampled every {format_duration(model['period'])}"] if model["period"] else []
    return "\n".join(
        [
            *(
                [_transferred(model), "", "The master's training:", ""]
                if "transfer" in model
                else []
            ),
            training_text(model | {"id": model.get("transfer", {}).get("master", model["id"])}),
            "",
            f"Trained by streetnose {origin['streetnose']} on "
            f"{origin.get('log', origin.get('sniffs'))}, against {model['target']['column']}"
            + (f" in {origin['reference']}" if "reference" in origin else ""),
            "",
            f"{', '.join(['Channels', *sampling])}, and their ranges:",
            *aligned(*channels),
            "",
            *_parts(model),
            f"Stages, with {model['support_vectors']} support vectors:"
            if stages
            else "An ONNX graph",
            *aligned(*stages),
        ]
    )


def _transferred(model: Summary) -> str:
    transfer, target = model["transfer"], model["target"]
    kind = "Error" if "classes" in target else "RMSE"
    return "\n".join(
        [
            f"Model {model['id']} for {target['name']}, carried from {transfer['master']} to "
            f"{transfer['unit']} on {transfer['samples']} samples ({transfer['method']})",
            "",
            f"{kind} to expect:",
            *aligned(
                ("on this unit", _error(transfer["expected_error"], target)),
                ("on the master", _error(transfer["master_error"], target)),
            ),
        ]
    )


def transfer_text(outcomes: list[Summary], target: Summary) -> str:
    """A row for each unit, and then the notes and errors. `target` is the model's."""
    rows = [("Unit", "Samples", "Expected error", "Outcome")] + [
        (own["unit"], "", "", own["status"])
        if "error" in own
        else (
            own["unit"],
            str(len(own["samples"])),
            _error(own["expected_error"], target),
            own["status"],
        )
        for own in outcomes
    ]
    notes = [
        f"{own['unit']}: {note}"
        for own in outcomes
        for note in own.get("notes") or [own.get("error")]
        if note
    ]
    return "\n".join([*aligned(*rows, indent=""), *([""] if notes else []), *notes])


def _error(value: float, target: Summary) -> str:
    return f"{value:.1%} wrong" if "classes" in target else amount(value, target["unit"])
