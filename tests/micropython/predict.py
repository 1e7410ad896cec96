"""Under MicroPython: print a model's outputs for a file with one [elapsed, row] a line."""

import json
import sys

from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.protocol.model_file import read_model

predictor = Predictor(read_model(sys.argv[1]), plain_ops)
with open(sys.argv[2]) as rows:
    for line in rows:
        elapsed, row = json.loads(line)
        row = [float("nan") if value is None else value for value in row]
        print(*predictor.run([row], [[elapsed]])[0])
