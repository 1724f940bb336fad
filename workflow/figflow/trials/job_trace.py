"""The job trace that a sharing trial replays."""

import csv
import io
import math
import re
from pathlib import Path

from figflow.errors import FigflowError, listing, place
from figflow.files.streams import read_text
from figflow.trials.worker.submission import Submission

COLUMNS = ("job_id", "submit_time", "iterations", "model_name", "duration")
MAX_JOBS = 10_000


def read(path: Path) -> list[Submission]:
    """The jobs in the order of their submission."""
    text = read_text(path).strip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.DictReader(io.StringIO(text, newline=None), delimiter=delimiter, restval="")
    jobs: dict[int, Submission] = {}
    try:
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or []]
        if absent := [column for column in COLUMNS if column not in rows.fieldnames]:
            raise ValueError(f"a job trace needs the columns {listing(absent)}")
        for row in rows:
            if not any(cells := [row[column].strip() for column in COLUMNS]):
                continue
            number, job = _job(*cells)
            if jobs.setdefault(number, job) is not job:
                raise ValueError(f"job_id {number} is used twice")
            if len(jobs) > MAX_JOBS:
                raise ValueError(f"a job trace can have at most {MAX_JOBS:,} jobs")
    except (ValueError, csv.Error) as error:
        raise FigflowError(f"{place(path, max(rows.line_num, 1))}: {error}") from None
    if not jobs:
        raise FigflowError(f"{path}: the job trace has no jobs")
    return sorted(jobs.values(), key=lambda job: job.submit_s)


def _job(
    job_id: str, submit: str, iterations: str, model: str, duration: str
) -> tuple[int, Submission]:
    named = re.fullmatch(r"([A-Za-z0-9_-]{1,100})_([1-9]\d*)", model)
    if not named:
        raise ValueError(f"model_name {model!r} should be MODEL_BATCH, such as resnet50_64")
    number, count = int(_number("job_id", job_id, 0)), int(_number("iterations", iterations, 1))
    name, workload = f"{model}.pt.{count}iter.{number}", (named[1], int(named[2]))
    times = _number("submit_time", submit), _number("duration", duration)
    return number, Submission(name, workload, times[0], count, times[1])


def _number(column: str, text: str, least_whole: int | None = None) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not (least_whole or 0) <= value < math.inf or (least_whole is not None and value % 1):
        wanted = "seconds, 0" if least_whole is None else f"a whole number, {least_whole}"
        raise ValueError(f"{column} {text!r} should be {wanted} or more")
    return value
