"""Finding style sheets: the bundled ones by name, a user's own by path."""

import os
from difflib import get_close_matches
from pathlib import Path

SHEETS = ("paper", "color", "lines", "gray", "hatch", "markers")

_FOLDER = Path(__file__).parent / "styles"


def find_sheet(sheet: str | os.PathLike[str]) -> Path:
    """Return a sheet's file. A bundled name wins over a file of the same name."""
    if not isinstance(sheet, str | os.PathLike):
        raise ValueError(f"a style sheet is a name or a path, not {sheet!r}")
    if sheet in SHEETS:
        return _FOLDER / f"{sheet}.mplstyle"
    path = Path(sheet).expanduser()
    if path.is_file():
        return path
    near = get_close_matches(str(sheet), SHEETS, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    raise ValueError(
        f"no style sheet {str(sheet)!r}{hint}; give the path of an .mplstyle file, "
        f"or one of {', '.join(SHEETS)}"
    )
