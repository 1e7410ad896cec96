"""The option that chooses nodes, which every fleet command spells alike."""

from typing import Annotated

from typer import Option

from streetnose.trainer.cli.options import names

Nodes = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="These nodes. * stands for any letters. It may be repeated."),
]


def listed(given: list[str] | None) -> list[str]:
    return names(",".join(given or ())) or []
