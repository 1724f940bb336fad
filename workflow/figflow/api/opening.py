"""Read and align one path outside any build, for commands that look at a file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from figflow.clocks.alignment import align
from figflow.spec.resolved import AlignSettings, AlignSource
from figflow.stages.ingest import ingest
from figflow.tables.run import Run


@contextmanager
def opened(path: Path | str, timezone: Any = None, **reading: Any) -> Iterator[Run]:
    with tempfile.TemporaryDirectory(prefix="figflow-") as folder:
        ingest([str(path)], reading, Path(folder))
        settings = AlignSettings(str(path), {"": AlignSource(folder, timezone)})
        yield Run(align(settings, Path(folder)))
