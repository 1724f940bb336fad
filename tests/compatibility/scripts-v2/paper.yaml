# Made-up values.
series:
  ours: {label: Ours, color: "#00aa00"}

figures:
  painted: {script: plot.py}
  kept: {script: plot.py, looks: own}

numbers:
  peak: {figure: painted, series: ours, stat: max}
  speedup: {figure: kept, ratio: [ours, base], x: large, stat: y}

tables:
  speeds:
    figure: painted
    columns: {Small: {stat: y, x: small}, Mean: mean}
