"""Pack the artifact."""

from figflow.errors import say
from figflow.files import archives, atomic
from figflow.plan.digests import of_file
from figflow.plan.graph import Plan
from figflow.publish import release
from figflow.publish.artifact import contents
from figflow.publish.verification import expected
from figflow.stages.task import Task
from figstyle.units import format_bytes


def run(task: Task) -> None:
    plan = Plan()
    with release.renewing(contents.ARCHIVE):
        members, notes = contents.members(plan)
        archives.write(members, contents.ARCHIVE, contents.ROOT)
    atomic.write_text(contents.TIMINGS, expected.encode(contents.timings(plan)).decode())
    for note in notes:
        say(f"note: artifact: {note}")
    for warning in release.warnings(plan):
        say(f"warning: {warning}")
    size = format_bytes(contents.ARCHIVE.stat().st_size, "decimal")
    say(f"wrote {contents.ARCHIVE} ({size}, SHA-256 {of_file(contents.ARCHIVE)})")
