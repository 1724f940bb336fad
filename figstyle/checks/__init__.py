"""Camera-ready checks. Importing the package loads neither matplotlib nor a PDF library."""

from typing import TYPE_CHECKING

from figstyle.checks.findings import CHECKS, Finding

if TYPE_CHECKING:
    from figstyle.checks.figure import check_figure
    from figstyle.checks.pdf import check_pdf
else:

    def __getattr__(name: str) -> object:
        if name == "check_pdf":
            from figstyle.checks.pdf import check_pdf

            return check_pdf
        if name == "check_figure":
            from figstyle.checks.figure import check_figure

            return check_figure
        raise AttributeError(f"module 'figstyle.checks' has no attribute {name!r}")


__all__ = ["CHECKS", "Finding", "check_figure", "check_pdf"]
