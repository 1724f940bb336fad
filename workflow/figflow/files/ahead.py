"""Work on a file's blocks side by side. Arrow and numpy release the interpreter."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from figflow.files.streams import Block

THREADS = min(os.cpu_count() or 1, 4)
LEAST_BYTES = 2**20  # a smaller block is not worth a thread

Made = TypeVar("Made")


def ahead(work: Callable[[Block], Made], blocks: Iterable[Block]) -> Iterator[tuple[Block, Made]]:
    """Each block with what `work` makes of it. Results and errors come in the file's order."""
    waiting: deque[tuple[Block, Callable[[], Made]]] = deque()
    rest, damage = iter(blocks), None
    with ThreadPoolExecutor(THREADS) as pool:
        while True:
            try:
                block = next(rest, None)
            except Exception as error:
                block, damage = None, error
            if block:
                small = len(block.data) < LEAST_BYTES
                waiting.append(
                    (block, partial(work, block) if small else pool.submit(work, block).result)
                )
            elif not waiting:
                break
            if not block or len(waiting) > THREADS:
                first, result = waiting.popleft()
                yield first, result()
    if damage:
        raise damage
