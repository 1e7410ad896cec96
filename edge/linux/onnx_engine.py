"""Run an exported ONNX file in place of the built-in engine."""

import hashlib
import json
import os
from typing import Any

from streetnose.edge.linux.extras import needs_extra
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import MALFORMED, check_format_version

# onnxruntime reads this when it is imported, and otherwise reports on its users.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

with needs_extra("onnx"):
    import numpy as np
    import onnxruntime

METADATA_KEY = "streetnose"
# The metadata's `sha256` is that of the whole file with this in its place.
BLANK_DIGEST = "0" * 64
INPUTS = ("channels", "elapsed", "state")


def output_names(model: Model) -> list[str]:
    return ["prediction", "uncertainty", *(["novelty"] if model.classes else []), "next_state"]


def open_session(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    # Idle pool threads spin, which costs far more than a prediction.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


class OnnxEngine:
    """Steps like `Engine`, on lists or arrays. `model` has the file's header and no stages."""

    def __init__(self, content: bytes) -> None:
        try:
            self._session = open_session(content)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise StreetnoseError(f"the ONNX file is truncated or damaged: {error}") from None
        try:
            stored = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            version, digest = int(stored["format_version"]), stored["sha256"]
            blanked = content.replace(digest.encode(), BLANK_DIGEST.encode())
            self.model = Model(stored["header"], {}, stored["id"])
            self.model.runner = self
            self.state_size: int = self._session.get_inputs()[2].shape[0]
        except MALFORMED:
            raise StreetnoseError(
                "the ONNX file is altered, or not from `streetnose export`"
            ) from None
        check_format_version(version)
        if hashlib.sha256(blanked).hexdigest() != digest:
            raise StreetnoseError("the ONNX file is altered (wrong checksum); export it again")

    def step(self, block: Any, elapsed: Any, state: Any) -> tuple[Any, Any]:
        rows, elapsed, state = (np.array(x, dtype=np.float64) for x in (block, elapsed, state))
        feed = dict(zip(INPUTS, (rows, elapsed[:, 0], state[0]), strict=True))
        *columns, next_state = self._session.run(output_names(self.model), feed)
        outputs = np.column_stack(columns), next_state[None]
        return (
            outputs if isinstance(block, np.ndarray) else (outputs[0].tolist(), outputs[1].tolist())
        )
