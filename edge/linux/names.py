"""Targets and units as people read them."""

SPELLED = {"ugm3": "µg/m³", "mgm3": "mg/m³"}


def spelled(unit: str | None) -> str:
    return SPELLED.get(unit or "", unit or "")


def title_of(target: str) -> str:
    return target.upper() if len(target) <= 4 else target
