"""A build system for the figures of machine-learning systems papers."""

from pathlib import Path

from figflow.errors import FigflowError

__all__ = ["RULES", "FigflowError"]

RULES = str(Path(__file__).parent / "rules" / "figflow.smk")
"""What a paper's Snakefile includes."""
