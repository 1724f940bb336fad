series:
  3.10: New
datasets:
  speeds:
    path: data/{python}.csv
    text: [python, build]
    units: {wait_ms: none}
  joined:
    sources:
      old: {path: data/3.1.csv, text: build}
figures:
  speeds: {kind: bar, data: speeds, x: build, y: wait_ms, by: python}
