import pytest

from doubted import explained
from figflow.errors import FigflowError
from plots import faults, legend, plot, printed, ticks

RUNS = """model,system,batch,time_ms
vgg,theirs,128,8
vgg,theirs,16,12
vgg,ours,16,5
$5 & $6,theirs,16,4
$5 & $6,ours,16,
bert,theirs,16,2
bert,ours,16,3
"""
PARTS = "system,load_ms,run_ms,saved_ms,size_bytes\nours,1,3,-1,5\ntheirs,2,8,-2,6\n"


def test_grouped_bars_relative_to_a_baseline(tmp_path, capsys):
    options = "kind: bar, x: model, y: time_ms, by: system, error: range"
    paper = plot(tmp_path, RUNS, options + ", normalize: {system: theirs}")
    drawn = paper.csv("it").fillna(-1)
    assert drawn["x"].tolist() == ["vgg", "$5 & $6", "bert"] * 2
    assert drawn["y"].tolist() == [1, 1, 1, 0.5, -1, 1.5]
    assert drawn.loc[0, ["low", "high", "count"]].tolist() == [0.8, 1.2, 2]
    assert explained(paper)["panels"][0]["dropped"] == {"no time_ms": 1}
    figure = paper.figure("it")
    (ax,) = figure.axes
    assert [bar.get_height() for bar in ax.patches] == [1, 1, 1, 0.5, 1.5]
    assert [(text.get_text(), text.xy[0]) for text in ax.texts] == [("n/a", 1.2)]
    assert (ax.get_ylim()[0], ax.get_ylabel()) == (0, "Time relative to theirs")
    assert faults(paper, figure) == []


@pytest.mark.parametrize(
    ("options", "order"),
    [("x: batch", ["16", "128"]), ("x: model, where: {model: [bert, vgg]}", ["bert", "vgg"])],
)
def test_order_of_categories(tmp_path, capsys, options, order):
    (ax,) = plot(tmp_path, RUNS, f"kind: bar, y: time_ms, {options}").figure("it").axes
    assert ticks(ax.xaxis) == order
    assert "a point pools rows that differ in" in printed(capsys)


def test_columns_stack_and_negative_ones_stack_the_other_way(tmp_path):
    options = "kind: bar, x: system, y: [load_ms, saved_ms, run_ms], stacked: true"
    paper = plot(tmp_path, PARTS, options + ", horizontal: true, normalize: {system: theirs}")
    figure = paper.figure("it")
    spans = [(bar.get_x() * 8, bar.get_width() * 8) for bar in figure.axes[0].patches]
    assert spans == [(0, 1), (0, 2), (0, -1), (0, -2), (1, 3), (2, 8)]
    assert legend(figure) == ["Load", "Saved", "Run"]
    assert ticks(figure.axes[0].yaxis) == ["ours", "theirs"]


def test_columns_in_different_units_are_refused(tmp_path):
    with pytest.raises(FigflowError, match="different units"):
        plot(tmp_path, PARTS, "kind: bar, x: system, y: [load_ms, size_bytes]").build()


def test_too_many_bars_are_refused(tmp_path):
    rows = "n,v\n" + "".join(f"{n},1\n" for n in range(501))
    with pytest.raises(FigflowError, match="the limit is 500"):
        plot(tmp_path, rows, "kind: bar, x: n, y: v").build()
