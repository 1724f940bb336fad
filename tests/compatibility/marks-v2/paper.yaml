datasets:
  runs: runs.csv

figures:
  placed:
    kind: line
    data: runs
    where: {system: ours}
    x: batch
    y: latency
    names: "{system}"
    zoom: {x: [1, 2], y: [25ms, 55ms]}
    marks:
      - {y: 200ms, label: SLO, color: red, linestyle: dotted}
      - {x: [7, 8]}
      - {through: [[1, 20ms], [8, 20ms]]}
      - {slope: 0.01}
      - {text: Knee, at: [6, 40ms], to: [4, 90ms]}
  computed:
    kind: scatter
    data: runs
    x: batch
    y: latency
    by: system
    marks:
      - {fit: line, series: ours}
      - {front: [max, min], pooled: true}
      - {x: last, at_least: 40ms, at_most: 120ms}
  layered:
    kind: bar
    data: runs
    x: batch
    y: latency
    by: system
    values: {format: d, series: ours}
    cut: {y: [200ms, 1.8s]}
    overlay:
      - {kind: line, y: memory, where: {system: ours}, by: [], axis: right}

numbers:
  slope: {figure: computed, series: ours, stat: slope, unit: ms}
  lastBatch: {figure: computed, series: base, stat: last_x}
  memory: {figure: layered, series: memory_bytes, stat: max, unit: kB}
