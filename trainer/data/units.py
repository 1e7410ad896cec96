"""Concentrations by volume and by mass."""

from streetnose.protocol.errors import StreetnoseError

# Litres a mole at 101.325 kPa, and at the temperature that each standard prescribes.
STANDARDS = {"eu": 24.055, "us": 24.465}
CELSIUS = {"eu": 20, "us": 25}

_GRAMS_A_MOLE = {
    "no2": 46.0055,
    "nox": 46.0055,  # as NO2
    "no": 30.006,
    "o3": 47.998,
    "co": 28.010,
    "co2": 44.009,
    "so2": 64.066,
    "h2s": 34.081,
    "nh3": 17.031,
    "ch4": 16.043,
    "c6h6": 78.114,
}
_BY_VOLUME, _BY_MASS = {"ppb": 1.0, "ppm": 1e3}, {"ugm3": 1.0, "mgm3": 1e3}


def factor(unit: str, wanted: str, gas: str | None, standard: str) -> float:
    """What turns an amount in one unit into the other."""
    if unit == wanted:
        return 1.0
    sizes = _BY_VOLUME | _BY_MASS
    if unit in sizes and wanted in sizes:
        power = (wanted in _BY_MASS) - (unit in _BY_MASS)
        if not power:
            return sizes[unit] / sizes[wanted]
        if gas in _GRAMS_A_MOLE:
            return sizes[unit] / sizes[wanted] * (_GRAMS_A_MOLE[gas] / STANDARDS[standard]) ** power
    raise StreetnoseError(
        f"{gas or 'the target'} cannot be converted from {unit} to {wanted}; convert the file"
    )


def depends_on_air(unit: str, wanted: str) -> bool:
    return (unit in _BY_MASS) != (wanted in _BY_MASS)
