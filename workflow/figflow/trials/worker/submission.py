"""A job of a trace. The runner reads the trace, since the worker has only torch."""

from typing import NamedTuple


class Submission(NamedTuple):
    name: str
    workload: tuple[str, int]
    """The model and its batch size."""
    submit_s: float
    iterations: int
    duration_s: float
