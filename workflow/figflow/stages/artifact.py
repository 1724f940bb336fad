"""Pack the artifact."""

from figflow.files import atomic
from figflow.plan.digests import of_file
from figflow.plan.graph import Plan
from figflow.publish import artifact, expected
from figflow.stages.task import Task, say
from figstyle.units import format_bytes


def run(task: Task) -> None:
    plan = Plan()
    members, notes = artifact.members(plan)
    artifact.write(members, artifact.ARCHIVE)
    atomic.write_text(artifact.TIMINGS, expected.encode(artifact.timings(plan)).decode())
    for note in notes:
        say(f"note: artifact: {note}")
    size = format_bytes(artifact.ARCHIVE.stat().st_size, "decimal")
    say(f"wrote {artifact.ARCHIVE} ({size}, SHA-256 {of_file(artifact.ARCHIVE)})")
