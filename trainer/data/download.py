"""One reader for every portal: from its measurements to one site's valid values, in UTC."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from streetnose.edge.linux.names import spelled
from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import some_of
from streetnose.trainer.data import names, units
from streetnose.trainer.data.measurements import Measurements
from streetnose.trainer.data.midnights import are_midnights, midnights_end_days
from streetnose.trainer.data.numbers import SENTINELS, as_numbers, decimal_mark
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.sites import check_site_is_needless
from streetnose.trainer.data.stream import Stream
from streetnose.trainer.data.times import TimeOptions, to_utc, usual_interval, wall_times

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)


def read_download(
    found: Measurements, name: str, options: ReadOptions, target: str | None
) -> Stream:
    """With no target, every pollutant."""
    return _Reader(found, options).stream(name, target)


class _Reader:
    def __init__(self, found: Measurements, options: ReadOptions) -> None:
        self._found, self._portal, self._options = found, found.portal, options
        self._standard = options.standard or found.portal.standard
        self._questions: dict[str, None] = {}

    def stream(self, name: str, target: str | None) -> Stream:
        rows, site = self._of_one_site(self._of_target(target))
        columns, notes = {}, []
        for pollutant, own in rows.groupby("quantity", sort=False):
            column, note = self._column(str(pollutant), own, target is not None)
            columns[str(column.name)] = column
            notes += note
        if self._questions:
            raise StreetnoseError(
                f"it comes from {self._portal.name}. " + " ".join(self._questions)
            )
        if not any(map(len, columns.values())):
            raise StreetnoseError(
                f"it has no valid value for {target or 'any pollutant'}; {notes[-1]}"
            )
        opening = f"from {self._portal.name}" + f", site {site}" * bool(site)
        if self._found.ragged:
            notes.append(f"left out {self._found.ragged} rows that have more cells than the header")
        return Stream(name, _side_by_side(columns), True, None, (opening, *notes), self._standard)

    def _of_target(self, target: str | None) -> pd.DataFrame:
        rows, codes = self._found.rows, self._portal.codes
        spellings = rows["quantity"].unique()
        meant = {own: names.pollutant_of(codes.get(own, own)) for own in spellings}
        wanted = target and (names.pollutant_of(target) or names.quantity(target))
        if list(spellings) == [""]:  # the file does not say what it holds
            if not wanted:
                raise StreetnoseError("nothing in it names its pollutant; give --target")
            return rows.assign(quantity=wanted)
        if wanted:
            meant = {
                own: wanted for own, it in meant.items() if wanted == (it or names.quantity(own))
            }
        if not any(meant.values()):
            held = [codes.get(own, own) for own in spellings if own]
            raise StreetnoseError(
                f"it has no reference values for {target or 'a pollutant'}; "
                f"it comes from {self._portal.name}, and holds: {some_of(held)}"
            )
        # One pollutant may come in several forms, as an hourly mean beside a running one.
        rows = rows.assign(form=rows["quantity"], quantity=rows["quantity"].map(meant))
        if (
            target
            and (exact := rows["form"].map(names.simplified) == names.simplified(target)).any()
        ):
            rows = rows[exact]
        return rows.dropna(subset="quantity")

    def _of_one_site(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        columns, given = self._found.sites, self._options.site
        rows = rows[rows["when"].str.contains(r"\d")]  # no footer is a site
        site = rows[columns[0]] if columns else rows["series"]
        full = site + "/" + rows["series"]
        if given and (site != "").any():
            wanted, chosen = names.simplified(given), np.zeros(len(rows), dtype=bool)
            for column in (*(rows[own] for own in columns), full):
                chosen |= column.isin(
                    [own for own in column.unique() if names.simplified(own) == wanted]
                )
            if not chosen.any():
                raise StreetnoseError(
                    f"it has no site {given!r} with those values, but {self._sites(rows)}"
                )
            rows, site, full = rows[chosen], site[chosen], full[chosen]
        else:
            keys = rows.filter(["quantity", "form", "when", "series"])
            check_site_is_needless(given, pd.MultiIndex.from_frame(keys))
        if site.nunique() > 1:
            raise StreetnoseError(
                f"it has several sites; name one with --site: {self._sites(rows)}"
            )
        if (
            rows.drop_duplicates(["quantity", "when", "series"])
            .duplicated(["quantity", "when"])
            .any()
        ):
            listed = some_of(list(full.unique()))
            raise StreetnoseError(f"it has several instruments; name one with --site: {listed}")
        return rows, self._sites(rows)

    def _sites(self, rows: pd.DataFrame) -> str:
        spelled = rows[self._found.sites].drop_duplicates().to_numpy().tolist()
        labels = [
            own[0] + "".join(f" ({other})" for other in own[1:2] if other) for own in spelled if own
        ]
        return some_of(dict.fromkeys(labels)) if labels else ""

    def _column(
        self, pollutant: str, rows: pd.DataFrame, is_wanted: bool
    ) -> tuple[pd.Series, list[str]]:
        if "form" in rows and rows["form"].nunique() > 1 and rows["when"].duplicated().any():
            if is_wanted:
                forms = some_of(list(rows["form"].unique()), "; ")
                raise StreetnoseError(
                    f"it has several kinds of {pollutant}; name one with --target: {forms}"
                )
            rows = rows[rows["form"] == rows["form"].iloc[0]]
        times, untimed, timing = self._times(rows["when"].reset_index(drop=True))
        values = _values(rows)
        has_value = ~np.isnan(values)
        unit, factors = self._factors(pollutant, rows["unit"], has_value)
        faults = {
            **untimed,
            "with no value": ~has_value,
            "flagged invalid": (
                self._portal.is_invalid(rows["flag"]) & rows["has_flag"]
            ).to_numpy(),
            "in an unknown unit": np.isnan(factors),
            "in the hour in which the clocks change": np.asarray(times.isna()),
        }
        kept, counts = np.ones(len(rows), dtype=bool), []
        for reason, marked in faults.items():
            if count := int((marked & kept).sum()):
                counts.append(f"{count} {reason}")
            kept &= ~marked
        name = f"{pollutant}_{unit}"
        left_out = f"left out {', '.join(counts)}" if counts else "none left out"
        note = f"{pollutant} in {spelled(unit)}, {timing}: {kept.sum()} valid values, {left_out}"
        return pd.Series((values * factors)[kept], times[kept], name=name), [note]

    def _factors(
        self, pollutant: str, spelled: pd.Series, has_value: np.ndarray
    ) -> tuple[str | None, np.ndarray]:
        """The unit of most rows, and what brings each row to it."""
        stated = {own: names.concentration_in(own) for own in spelled.unique()}
        counts = Counter(filter(None, spelled[has_value].map(stated).dropna()))
        known = list(filter(None, stated.values()))
        unit = max(counts, key=counts.__getitem__) if counts else next(iter(known), None)
        if unit is None:
            if not (unit := self._options.named_unit()):
                self._questions["It names no unit; give --reference-unit, such as ugm3 or ppb."] = (
                    None
                )
            return unit, np.ones(len(spelled))
        factors = {
            own: units.factor(its, unit, pollutant, self._standard) if its else np.nan
            for own, its in stated.items()
        }
        return unit, spelled.map(factors).to_numpy(dtype=float)

    @cached_property
    def _midnights_end_days(self) -> bool | None:
        """For the whole file, so that all its gases are read alike."""
        rows = self._found.rows
        when = rows["when"].reset_index(drop=True)
        wall, _ = wall_times(when, self._options.for_reference(), self._portal.date_order)
        values = pd.Series(_values(rows), wall)
        places = rows.groupby(["quantity", *self._found.sites]).indices.values()
        return midnights_end_days(wall, (values.iloc[own] for own in places))

    def _times(self, when: pd.Series) -> tuple[pd.DatetimeIndex, dict[str, np.ndarray], str]:
        """The starts in UTC, the rows that have none by cause, and how they were understood."""
        portal, clock, options = self._portal, self._found.clock, self._options
        given = options.for_reference()
        wall, offsets = wall_times(when, given, portal.date_order)
        has_24 = bool(when.str.contains(r"[T ]24:00").any())
        untimed, midnights = {"with no readable time": wall.isna().to_numpy()}, are_midnights(wall)
        if portal.writes_24 and not has_24:
            if are_ends := self._midnights_end_days:
                wall, has_24 = wall.mask(midnights, wall + _DAY), True
            elif are_ends is None and options.stamps != "start":
                untimed["at a 00:00 that may have been the 24:00 of its day"] = midnights.to_numpy()
        interval = usual_interval(wall - pd.to_timedelta(offsets.fillna(0), unit="min"))
        # Rows that are hours apart are the few of an hourly series that have a value.
        interval = _HOUR if interval is None or _HOUR < interval < _DAY else interval
        is_daily = interval >= _DAY and portal.writes_24
        is_retyped = not (self._found.has_title or clock.is_named or is_daily) and (
            bool(when.str.contains(r"(?i)\d ?[ap]m\b").any())
            or (
                portal.writes_24
                and not has_24
                and (midnights.any() or not self._found.is_vouched_for)
            )
        )
        is_written = bool(offsets[wall.notna()].notna().all())
        zone = options.reference_timezone or (None if is_retyped else clock.zone) or given.timezone
        if clock.is_named:
            zone = clock.zone
        if not (zone or is_written):
            cause = "Its times were retyped, and name" if is_retyped else "Its times name"
            self._questions[f"{cause} no zone; give --timezone, such as UTC or Europe/Paris."] = (
                None
            )
        if is_retyped and portal.writes_24 and not options.stamps:
            self._questions[
                "Say with --stamps start or --stamps end which end of its hour a time marks."
            ] = None
        ends = options.stamps == "end" if options.stamps else portal.ends and not is_daily
        times = to_utc(wall - interval if ends else wall, offsets, TimeOptions(zone))
        timing = (
            f"means of {format_duration(interval.total_seconds())} stamped at their "
            f"{'end' if ends else 'start'} in {'the zone that each names' if is_written else zone}"
        )
        return times, untimed, timing


def _values(rows: pd.DataFrame) -> np.ndarray:
    values = as_numbers(rows["value"], decimal_mark(rows[["value"]])).to_numpy()
    return np.where(np.isfinite(values) & ~np.isin(values, SENTINELS), values, np.nan)


def _side_by_side(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Rows that share a time stay apart, for the check that all files get."""
    keyed = [own.set_axis([own.index, own.groupby(level=0).cumcount()]) for own in columns.values()]
    return pd.concat(keyed, axis=1).droplevel(1).sort_index(kind="stable")
