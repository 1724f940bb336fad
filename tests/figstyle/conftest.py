import matplotlib
import pytest

import figstyle

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def paper_style():
    from matplotlib import pyplot

    with figstyle.context():
        yield
    pyplot.close("all")
