"""What a column's name says: its gas, its unit, and whether it is weather or a reference."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_GASES = {
    "nox": ("nitrogen oxides", "oxides of nitrogen", "stickoxide"),
    "no2": ("nitrogen dioxide", "stickstoffdioxid", "dioxyde d azote"),
    "no": ("nitric oxide", "nitrogen monoxide", "stickstoffmonoxid"),
    "o3": ("ozone", "ozon"),
    "co2": ("carbon dioxide",),
    "co": ("carbon monoxide", "kohlenmonoxid"),
    "so2": ("sulphur dioxide", "sulfur dioxide", "schwefeldioxid"),
    "h2s": ("hydrogen sulphide", "hydrogen sulfide"),
    "nh3": ("ammonia",),
    "ch4": ("methane",),
    "c6h6": ("benzene",),
}
CONCENTRATIONS = ("ppb", "ppm", "ugm3", "mgm3")
_UNITS = (*CONCENTRATIONS, "mv", "v", "na", "ua", "ohm", "kohm", "hpa")
_REFERENCE_MARKS = {"ref", "reference", "referenz", "epa", "gt", "frm", "fem", "aurn"}
_LABELS = ("id", "sample", "label", "class", "concentration", "batch", "day", "repeat", "unit")
_CLOCK_WORDS = ("time", "timestamp", "datetime", "date", "elapsed", "utc", "zeit")
_SECONDS = dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0) | {
    "ms": 1e-3,
    "millis": 1e-3,
    "milliseconds": 1e-3,
    "minutes": 60.0,
}

_TEMPERATURE = {"temperature", "temp", "tmp", "tair", "temperatur", "temperatura", "tempc", "tempf"}
_HUMIDITY = {
    "humidity",
    "rh",
    "hum",
    "humid",
    "relhum",
    "feuchte",
    "luftfeuchte",
    "luftfeuchtigkeit",
    "humidite",
    "humedad",
    "umidita",
}
_NOT_AIR = {"cpu", "gpu", "soc", "dew", "abs", "absolute", "heater"}
_OTHER_WEATHER = {
    "pressure",
    "press",
    "pres",
    "baro",
    "hpa",
    "ah",
    "dew",
    "dewpoint",
    "wind",
    "rain",
}
_BESIDE_A_LETTER = {
    "c",
    "f",
    "k",
    "deg",
    "degc",
    "degf",
    "air",
    "amb",
    "ambient",
    "in",
    "int",
    "out",
    "ext",
}


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """ "NO₂ (µg/m³)" gives no2 and ugm3; "airTemp" gives air and temp."""
    text = unicodedata.normalize("NFKD", name).replace("\u03bc", "u").replace("\u039c", "U")
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", re.sub(r"[\u0300-\u036f]", "", text)).lower()
    text = re.sub(r"\b[ncs]?o\?", " ", text)  # Windows-1252 has lost this formula's subscript
    text = re.sub(r"microgram+e?s?", "ug", re.sub(r"milligram+e?s?", "mg", text))
    text = re.sub(r"([um]g)(?:[-\s/_.]|per)*(?:m[-^\u2212]*3|cubic met(?:er|re))", r" \1m3 ", text)
    text = re.sub(r"parts per ([bm])illion", r"pp\1", text)
    text = re.sub(r"(pp[bm])v\b", r"\1", text)
    text = " ".join(re.findall(r"[^\W_]+", text))
    for gas, spellings in _GASES.items():
        text = re.sub(rf"\b({'|'.join(spellings)})\b", gas, text)
    return tuple(text.split())


@lru_cache(4096)
def simplified(name: str) -> str:
    return re.sub(r"[\s_.\-()\[\]]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def unit_of(name: str) -> str | None:
    return next((word for word in reversed(words(name)) if word in _UNITS), None)


def concentration_in(text: str) -> str | None:
    return next((word for word in words(text) if word in CONCENTRATIONS), None)


def unit_named(text: str) -> str:
    """The unit that an option names, in the spelling of columns and readings."""
    return re.sub(r"[^a-z0-9]+", "_", "".join(words(text))).strip("_")[:32]


def pollutant_of(name: str) -> str | None:
    """The gas or the class of particles that a name is about. "Nitrate in PM10" is neither."""
    text = " ".join(words(name))
    particles = re.search(r"(?<!in )\bpm ?(10|2 ?5|1)\b", text)
    return gas_of(name) or ("pm" + particles[1].replace(" ", "") if particles else None)


def is_bare_pollutant(name: str) -> bool:
    """Whether a name is a pollutant's and no more, besides a unit of concentration."""
    is_bare = quantity(name).replace("_", "") == pollutant_of(name)
    return is_bare and unit_of(name) in (None, *CONCENTRATIONS)


def may_be_gas_sensor(name: str) -> bool:
    return not (is_weather(name) or is_reference(name))


def is_reference(name: str) -> bool:
    return any(word in _REFERENCE_MARKS for word in words(name))


def quantity(name: str) -> str:
    """The name less its unit and reference mark: "epa-no2" and "NO2 (ppb)" both give no2."""
    own = [word for word in words(name) if word not in _REFERENCE_MARKS and word not in _UNITS]
    return "_".join(own)


def is_concentration(name: str) -> bool:
    """Whether a name is just a gas and a unit of concentration."""
    return quantity(name) in _GASES and unit_of(name) in CONCENTRATIONS


def gas_of(name: str) -> str | None:
    """The gas that a name mentions, if just one. "NOx as NO2" is NOx."""
    mentioned = {word for word in words(name) if word in _GASES}
    return "nox" if "nox" in mentioned else mentioned.pop() if len(mentioned) == 1 else None


def is_label(name: str) -> bool:
    """Whether a table's column of numbers tells about a sample, by its name, and is no sensor."""
    return (
        is_concentration(name)
        or quantity(name) in _LABELS
        or (not quantity(name) and unit_of(name) in CONCENTRATIONS)
    )


def is_file_column(name: str) -> bool:
    return simplified(name) in ("file", "filename")


def seconds_in(name: str) -> float | None:
    """If a name is just that of a time or a clock, the seconds in its unit."""
    own = set(words(name))
    if not own or not own <= {*_CLOCK_WORDS, *_SECONDS} or own == {"s"}:
        return None
    return next((_SECONDS[word] for word in own if word in _SECONDS), 1.0)


def find(wanted: str, names: Iterable[str]) -> str | None:
    """The one that is so called, whatever its letter case, spaces and punctuation."""
    if wanted in (names := list(names)):
        return wanted
    alike = [name for name in names if simplified(name) == simplified(wanted)]
    return alike[0] if len(alike) == 1 else None


def is_temperature(name: str) -> bool:
    own = _plain_words(name)
    return not own & _NOT_AIR and (bool(own & _TEMPERATURE) or own - _BESIDE_A_LETTER == {"t"})


def is_fahrenheit(name: str) -> bool:
    return bool(_plain_words(name) & {"f", "degf", "tempf", "fahrenheit"})


def is_humidity(name: str) -> bool:
    own = _plain_words(name)
    return not own & _NOT_AIR and bool(own & _HUMIDITY)


def is_weather(name: str) -> bool:
    return is_temperature(name) or bool(
        _plain_words(name) & (_TEMPERATURE | _HUMIDITY | _OTHER_WEATHER)
    )


def _plain_words(name: str) -> set[str]:
    return {word.rstrip("0123456789") for word in words(name)} - {""}
