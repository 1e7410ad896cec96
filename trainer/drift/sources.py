"""Look for drift in files or in the store."""

from datetime import datetime
from pathlib import Path

from streetnose.trainer.data.align import Window
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.drift.finding import Finding, find_drift
from streetnose.trainer.drift.reading import read_fleet
from streetnose.trainer.fleet.node_names import Wanted
from streetnose.trainer.progress import step


@step("looking for drift")
def check_drift(
    files: object = None,
    *,
    store: str | Path | None = None,
    target: str | None = None,
    nodes: Wanted = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    **time_options: str | None,
) -> list[Finding]:
    """A finding for every node, worst first. With no files, it reads the store."""
    if files is not None:
        return find_drift(
            read_fleet(files, target, nodes, since=since, until=until, **time_options)
        )
    from streetnose.trainer.store.database import Store
    from streetnose.trainer.store.hours import fleet_hours

    window = Window.between(since, until, TimeOptions(**time_options))
    with Store(store) as opened:
        return find_drift(fleet_hours(opened, target, nodes, window))
