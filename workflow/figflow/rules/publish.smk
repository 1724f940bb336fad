"""After the figures: checks, numbers, the paper and the artifact."""
