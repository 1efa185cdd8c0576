"""The shipped models: one folder each, with its ONNX file and its card."""
