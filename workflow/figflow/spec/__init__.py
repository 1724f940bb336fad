"""paper.yaml as typed models."""
