"""The archive from which an evaluator rebuilds the figures and measures again."""
