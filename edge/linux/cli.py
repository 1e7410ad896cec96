"""The entry point of `streetnose-node`."""

from streetnose.edge.linux.lean import defer_unused, pause_collector


def main() -> None:
    pause_collector()
    defer_unused()
    from streetnose.edge.linux.commands import run_command

    run_command()
