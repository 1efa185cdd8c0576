"""Model cards, the registry and ONNX sessions."""
