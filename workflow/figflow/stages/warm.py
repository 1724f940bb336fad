"""Jobs that start with pandas and matplotlib already imported.

Importing them takes longer than most jobs' work. So a build starts one process that imports them
while Snakemake plans, and then forks for each job. Snakemake's own job only hands over its stamp
and its output streams, and waits. Without that process, as on a cluster, it does the work itself.
"""

import atexit
import os
import socket
import sys
from collections.abc import Callable

ADDRESS = "FIGFLOW_WARM_SOCKET"
_STARTED = b"+"
# A process with threads must not fork. Snakemake sets the first two for a job as well.
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}
# Jobs are taken between these steps, so a slice need not wait for matplotlib.
_IMPORTS = (
    ("pandas", "pyarrow.parquet", "pyarrow.compute", "figflow.stages.slice"),
    ("matplotlib",),
    ("matplotlib.axes",),
    ("matplotlib.figure",),
    ("figflow.stages.draw",),
    ("figflow.clocks.alignment", "figflow.stages.ingest", "smart_open", "filetype"),
)


def start(ending: Callable[..., object] = atexit.register) -> None:
    """Start the process for this build. `ending` takes the calls that end it, last one first.

    Elsewhere than on Linux, fork is unsafe.
    """
    import shutil
    import subprocess
    import tempfile
    from contextlib import suppress

    os.environ.pop(ADDRESS, None)
    if sys.platform != "linux" or os.environ.get("FIGFLOW_WARM") == "0":
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        folder = tempfile.mkdtemp(prefix="figflow-")  # only this user can enter it
        ending(shutil.rmtree, folder, ignore_errors=True)
        listener.bind(f"{folder}/socket")
        listener.listen(256)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | _ONE_THREAD,
        )
        ending(process.wait)
        ending(process.terminate)
        os.environ[ADDRESS] = f"{folder}/socket"
        ending(os.environ.pop, ADDRESS, None)


def delegate(stamp: str) -> int | None:
    """The job's exit status, or None if no warm process took it."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ.pop(ADDRESS))
            socket.send_fds(connection, [os.fsencode(stamp)], [1, 2])
            if connection.recv(1) != _STARTED:
                return None
        except (KeyError, OSError):
            return None
        except KeyboardInterrupt:
            return 130
        try:
            status = connection.recv(1)
        except KeyboardInterrupt:
            return 130
    if not status:
        print(f"error: the job for {stamp} was killed. Did memory run out?", file=sys.stderr)
    return status[0] if status else 1


def _work(connection: socket.socket) -> None:
    import select
    import threading

    from figflow.stages.task import attempt

    build = os.dup(0)
    stamp, streams, _, _ = socket.recv_fds(connection, 2**16, 2)
    for stream, number in zip((os.open(os.devnull, os.O_RDONLY), *streams), range(3), strict=True):
        os.dup2(stream, number)
        os.close(stream)
    connection.sendall(_STARTED)

    def end_with_client() -> None:
        try:
            # Each becomes readable by closing. A killed build's job must not race the next build.
            select.select([connection.fileno(), build], [], [])
            connection.sendall(bytes([130]))
        finally:
            os._exit(1)

    threading.Thread(target=end_with_client, daemon=True).start()
    connection.sendall(bytes([attempt(os.fsdecode(stamp))]))


def _serve(listener: socket.socket) -> None:
    import gc
    import importlib
    import select
    import signal
    from contextlib import suppress

    gc.disable()
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    steps = list(_IMPORTS)
    while True:
        for name in steps.pop(0) if steps else ():
            with suppress(Exception):  # the job that needs it will report the failure
                importlib.import_module(name)
        gc.freeze()
        # Standard input closes when the build ends, however it ends.
        while ready := select.select([listener, sys.stdin], [], [], 0 if steps else None)[0]:
            if sys.stdin in ready:
                return
            with listener.accept()[0] as connection:
                if os.fork() == 0:
                    try:
                        listener.close()
                        gc.enable()
                        # Or the programs that a script starts would ignore Ctrl-C as well.
                        signal.signal(signal.SIGINT, on_interrupt)
                        _work(connection)
                    finally:
                        os._exit(0)
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
