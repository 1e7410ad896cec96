"""What the two kinds of sniff model are fitted on, and what a fit gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.training.sniff_features import baseline_stages, pool_stages

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage


@dataclass(frozen=True)
class Lesson:
    curves: Floats  # (n_sniffs, n_channels, n_instants)
    y: Floats  # values, or the numbers of classes
    blocks: Indices
    period: float
    phases: list[tuple[str, float]]  # each one's name and seconds, if the sniffs tell

    def features(
        self, window: int, baseline: str | None, floored: bool = False
    ) -> Iterator[tuple[str, list["Stage"], Floats]]:
        """For each way of using the baseline: its name, its stages and their result.

        Pooling comes first, so that a ratio is taken of means, not of single noisy values.
        """
        pool = pool_stages(window)
        pooled = run_stages(pool, self.curves.reshape(len(self.y), -1))
        ways = baseline_stages(pooled.reshape(*self.curves.shape[:2], -1), baseline, floored)
        for name, stages in ways.items():
            yield name, pool + stages, run_stages(stages, pooled)


@dataclass(frozen=True)
class Fit:
    baseline: str
    chains: dict[str, list["Stage"]]
    fit_estimator: Callable[[], Any]
    X: Floats
    # What this kind of model adds to the header's fields.
    target: dict[str, Any]
    validation: dict[str, Any]
    channels: list[dict[str, Any]]
    origin: dict[str, Any] = field(default_factory=dict)
    header: dict[str, Any] = field(default_factory=dict)
