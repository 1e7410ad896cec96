"""From one period's samples to the reading that is published."""

from streetnose.edge.core.quality import SATURATED, describe_quality
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import ReadingWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.core.predictor import Predictor
    from streetnose.edge.core.sampler import Period
    from streetnose.edge.interfaces import Clock


class Station:
    """`predictor` runs on `plain_ops`. `channels` may hold more than its model uses."""

    def __init__(self, node: str, outbox: str, channels: list[str], predictor: "Predictor") -> None:
        if predictor.model.instants:
            raise StreetnoseError(
                "this model was trained on sniffs, and a node reads a stream; "
                + "use it with `streetnose predict`, or give the node a model trained on a log"
            )
        lacking = [name for name in predictor.model.channels if name not in channels]
        if lacking:
            raise StreetnoseError(
                "the model needs channels that this node lacks: "
                + ", ".join(lacking)
                + ". The node has: "
                + ", ".join(channels)
            )
        self._channels = channels
        self._predictor = predictor
        self._writer = ReadingWriter(node, outbox, channels, predictor.model)
        self._last_start: float | None = None

    def reading(self, period: "Period", clock: "Clock") -> str:
        inputs = self._predictor.model.channels
        elapsed = 0.0 if self._last_start is None else period.start - self._last_start
        self._last_start = period.start
        value, uncertainty, flags = self._predictor.run([period.means(inputs)], [[elapsed]])[0]
        if any(name in period.saturated for name in inputs):
            flags += SATURATED
        return self._writer.encode(
            clock.utc(period.start),
            clock.is_synced(),
            (value, uncertainty, describe_quality(int(flags))),
            period.means(self._channels),
        )
