"""Run an ordinary matplotlib script, and take the figure that it saves.

A figure cannot be copied faithfully, as its callbacks and formatters refer to the original. So if
the script goes on to change the chosen figure, it is run again and stopped at that save.
"""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import matplotlib as mpl
import msgspec
from matplotlib import pyplot
from matplotlib._pylab_helpers import Gcf
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from figflow.errors import FigflowError, listing, suggest
from figflow.lazy import pd
from figflow.scripts import datasets, plotted, restyle, usercode
from figflow.scripts.auditing import replaced
from figflow.spec.figures import Selecting
from figflow.spec.resolved import DrawSettings, SliceSettings
from figflow.tables.selection import select
from figstyle import saving


class _Reached(BaseException):
    """Ends the script at the chosen save. `except Exception` does not catch it."""


class _ElsewhereError(FigflowError):
    """The script was written to be run from its own folder."""


@dataclass
class _Save:
    figure: Figure
    names: list[str]
    """Several if the unchanged figure was saved again, say as PNG and as PDF."""
    call: int
    changed: bool = False


@dataclass
class _Saves:
    """Stands in for `savefig` and `show`."""

    stop_at: int | None = None
    saved: list[_Save] = field(default_factory=list)
    shown: list[_Save] = field(default_factory=list)
    calls: int = 0
    opened: list[Path] = field(default_factory=list)
    """Files that the script opened itself, to save a figure in."""

    def save(self, figure: Figure, target: Any) -> None:
        name = target if isinstance(target, str | os.PathLike) else getattr(target, "name", "")
        if isinstance(target, io.IOBase) and name and isinstance(name, str):
            self.opened.append(Path(name).absolute())
        names = [str(name)] if name else []
        if not isinstance(target, PdfPages):  # a file that is saved again keeps its last figure
            self.saved = [save for save in self.saved if not set(save.names) & set(names)]
        self._add(self.saved, figure, names)

    def show(self) -> None:
        for number in sorted(Gcf.figs):
            if (figure := Gcf.figs[number].canvas.figure).axes:
                self._add(self.shown, figure, [])

    def _add(self, saves: list[_Save], figure: Figure, names: list[str]) -> None:
        if self.calls == self.stop_at:  # the script caught _Reached
            raise _Reached
        self.calls += 1
        if again := [save for save in saves if save.figure is figure and not save.changed]:
            again[0].names += names
        else:
            saves.append(_Save(figure, names, self.calls))
        figure.stale_callback = self._changing  # called on a change to any of its artists
        if self.calls == self.stop_at:
            raise _Reached

    def _changing(self, figure: object, _: bool) -> None:
        for save in (*self.saved, *self.shown):
            save.changed |= save.figure is figure


def run(
    settings: DrawSettings, sliced: Path | None, watch: AbstractContextManager[None]
) -> tuple[Figure, pd.DataFrame]:
    """The script's figure at its size in the paper, and the numbers that it plots."""
    first = _Saves()
    with watch:
        try:
            asked = _execute(settings, sliced, first, folder := Path())
        except _ElsewhereError:
            first, folder = _Saves(), Path(settings.script).parent
            asked = _execute(settings, sliced, first, folder)
        candidates = first.saved or first.shown
        chosen = _choose(candidates, settings.script, settings.pick)
        # A formatter reads the script's variables as it draws, and a loop may have moved on.
        moved_on = chosen is not candidates[-1] and restyle.has_callbacks(chosen.figure)
        if chosen.changed or moved_on:
            second = _Saves(stop_at=chosen.call)
            with redirect_stdout(io.StringIO()):
                asked = _execute(settings, sliced, second, folder)
            again = [save for save in (*second.saved, *second.shown) if save.call == chosen.call]
            if not again or again[0].changed:
                raise FigflowError(
                    f"{settings.script} changes its figure after saving it, and could not be "
                    "run again up to that point. Draw each figure on a new `plt.figure()`."
                )
            chosen = again[0]
    chosen.figure.stale_callback = None
    restyle.finish(chosen.figure, settings.width_in, settings.height_in, asked)
    return chosen.figure, plotted.table(chosen.figure)


def _choose(saves: list[_Save], script: str, pick: str | int | None) -> _Save:
    if not saves:
        raise FigflowError(f"{script} drew no figure. It should end with `savefig` or `show`.")
    choices = listing(f"{n} ({s.names[0]})" if s.names else n for n, s in enumerate(saves, 1))
    fitting = saves
    if isinstance(pick, int):
        fitting = saves[pick - 1 : pick] if pick > 0 else []
    elif pick is not None:
        fitting = [save for save in saves if any(_is_called(name, pick) for name in save.names)]
    if len(fitting) > 1:
        raise FigflowError(
            f"{script} makes {len(saves)} figures. Choose one with `pick`, "
            f"by its number or its file name: {choices}."
        )
    if not fitting:
        names = [name for save in saves for name in save.names]
        hint = suggest(pick, names) if names and isinstance(pick, str) else f"It makes: {choices}."
        raise FigflowError(f"pick: {script} makes no figure '{pick}'. {hint}")
    if not (fitting[0].changed or fitting[0].figure.get_children()[1:]):
        raise FigflowError(f"{script} saves an empty figure. Call `savefig` before `close`.")
    return fitting[0]


def _is_called(name: str, pick: str) -> bool:
    path, wanted = PurePath(name), PurePath(pick).parts
    return any(each.parts[-len(wanted) :] == wanted for each in (path, path.parent / path.stem))


def _execute(
    settings: DrawSettings, sliced: Path | None, saves: _Saves, folder: Path
) -> dict[str, Any]:
    """Run the script in a folder. Returns the rcParams that it asked for."""
    path, module = Path(settings.script), ModuleType("__main__")
    words = [str(word).lower() if isinstance(word, bool) else str(word) for word in settings.args]
    with ExitStack() as stack:
        stack.enter_context(datasets.handing(_dataset(sliced) if sliced else None))
        stack.enter_context(_off_screen(saves))
        asked = stack.enter_context(restyle.holding(settings.width_in, settings.height_in))
        called = path.relative_to(folder) if folder.parts else path
        stack.enter_context(replaced(sys, "argv", [str(called), *words]))
        stack.enter_context(replaced(sys, "stdin", io.StringIO("\n" * 100)))  # "Press Enter"
        stack.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        stack.enter_context(usercode.running(path))
        sys.modules["__main__"] = module
        whole, start = path.absolute(), Path.cwd()
        os.chdir(folder)  # `running` goes back
        try:
            usercode.execute(whole, module)
        except _Reached:
            pass
        except SystemExit as stop:
            if stop.code not in (0, None):
                raise
        except Exception as error:
            if not _misses_saved_file(error, saves):
                unmoved = not sliced and not folder.parts and Path.cwd() == start
                if unmoved and _lies_beside(error, whole):
                    raise _ElsewhereError from None
                raise
        finally:
            for file in saves.opened:
                if file.is_file() and not file.stat().st_size:
                    file.unlink()
        if not saves.saved and not saves.shown:
            with suppress(_Reached):
                saves.show()
    return asked


def _lies_beside(error: Exception, script: Path) -> bool:
    """Whether the file that a script could not open is there, seen from the script's folder."""
    if not isinstance(error, FileNotFoundError):
        return False
    name = error.filename or str(error).removesuffix(" not found.")  # as numpy words it
    return os.access(script.parent / os.fsdecode(name), os.F_OK)


def _misses_saved_file(error: Exception, saves: _Saves) -> bool:
    """Whether the script failed only in cropping or copying a file that was never written."""
    subject = getattr(error, "filename" if isinstance(error, OSError) else "cmd", None)
    return any(name in str(subject or "") for save in saves.saved for name in save.names)


def _dataset(sliced: Path) -> datasets.Dataset:
    stored = msgspec.convert(json.loads((sliced / "selection.json").read_bytes()), SliceSettings)
    written = {key: value for key, value in stored.panels[0].items() if key != "data"}
    options = Selecting.model_validate(written)
    return datasets.Dataset(lambda: select(options, stored.runs[0]))


@contextmanager
def _off_screen(saves: _Saves) -> Iterator[None]:
    """A pyplot with no windows and no files. A notebook gets its own back afterwards."""
    open_pages = PdfPages.__init__

    def in_memory(pages: Any, filename: Any, *arguments: Any, **options: Any) -> None:
        open_pages(pages, io.BytesIO(), *arguments, **options)
        pages.name = filename if isinstance(filename, str | os.PathLike) else ""

    def show(*_: Any, block: bool | None = None, **__: Any) -> None:
        saves.show()
        if block is not False and not saves.saved:
            Gcf.destroy_all()  # as when a person closes the windows

    with ExitStack() as stack:
        rc: Any = mpl.rcParams
        stack.callback(rc._set, "backend", rc._get("backend"))
        stack.enter_context(replaced(pyplot, "_backend_mod", None))
        stack.enter_context(replaced(Gcf, "figs", type(Gcf.figs)()))
        pyplot.switch_backend("agg")
        for owner, name, stand_in in [
            (Figure, "savefig", lambda figure, fname, **_: saves.save(figure, fname)),
            (FigureCanvasBase, "print_figure", lambda c, to, *_, **__: saves.save(c.figure, to)),
            (saving, "save", lambda figure, path, **_: saves.save(figure, path)),
            (PdfPages, "__init__", in_memory),
            (pyplot, "show", show),
            (FigureCanvasBase, "draw_idle", restyle.nothing),
            (Figure, "show", restyle.nothing),
            (Figure, "waitforbuttonpress", restyle.nothing),
            (pyplot, "pause", restyle.nothing),
            (pyplot, "switch_backend", restyle.nothing),
            (mpl, "use", restyle.nothing),
        ]:
            stack.enter_context(replaced(owner, name, stand_in))
        yield
