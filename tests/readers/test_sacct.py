import pytest

from ingested import ingested
from places import PUBLIC, needs_public

ROWS = [
    ["JobID", "State", "Elapsed", "Start", "End"],
    ["7_1", "CANCELLED by 5", "7-04:00:00", "2024-01-01T00:00:00", "2024-01-08T04:00:00"],
    ["7_1.batch", "CANCELLED", "00:00:01", "2024-01-01T00:00:00", "Unknown"],
    ["8", "PENDING", "00:00:00", "None", "Unknown"],
]


@pytest.mark.parametrize("separator", ["|", "\t", " "])
def test_jobs_without_their_steps(tmp_path, separator):
    fixed = [[cell.rjust(19) for cell in row] for row in [ROWS[0], ["-" * 19] * 5, *ROWS[1:]]]
    rows = fixed if separator == " " else ROWS
    (tmp_path / "out").write_text("".join(separator.join(row) + "\n" for row in rows))
    jobs = ingested(tmp_path / "out").tables["jobs"]
    assert (list(jobs.job), list(jobs.state)) == (["7_1", "8"], ["CANCELLED", "PENDING"])
    assert jobs.duration_s[0] == (jobs.finished - jobs.started)[0] / 1e9 == 172 * 3600
    assert list(jobs.finished.isna()) == [False, True]


@needs_public
def test_pipes_in_a_csv():
    jobs = ingested(PUBLIC / "sacct" / "slurm2sql_pipe.csv").tables["jobs"]
    assert list(jobs.job) == [43974388, 43977780]
    assert list(jobs.finished.isna()) == [False, True]
