"""A model out to a weight file or to ONNX."""
