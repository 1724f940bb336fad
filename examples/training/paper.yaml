venue: usenix
latex: paper.tex

series:
  static: Static padding
  dynamic: Dynamic padding
  packed: Packed (ours)
  names: Names
  code: Code
  prose: Prose

trials:
  train:
    command: "{python} train.py --corpus {corpus} --method {method} --out {out}"
    device: cpu
    grid:
      corpus: [names, code, prose]
      method: [static, dynamic, packed]

datasets:
  curves: {trial: train, file: tensorboard}
  requests: {trial: train, file: latency.csv}

figures:
  speedup:
    kind: bar
    data: train
    x: corpus
    y: train_s
    by: method
    speedup: static
    summary: geomean
    values: ".1fx"

  loss:
    kind: line
    data: curves
    along: step
    x: elapsed_s
    y: loss
    by: method
    error: range
    facet: corpus
    across: 3
    width: full
    height: 1.6in
    axes: {xlabel: Training time}

  latency:
    kind: line
    data: requests
    where: {corpus: code}
    x: batch_size
    y: latency_ms
    by: method
    estimate: p90
    marks: [{y: 20ms, text: SLO}]
    axes: {xscale: log2, ylabel: 90th percentile latency (ms)}

  layouts: {script: layouts.ipynb}

numbers:
  packedSpeedup: {figure: speedup, series: packed, stat: geomean, format: ".1f"}
  packedOverDynamic: {figure: speedup, ratio: [packed, dynamic], stat: geomean, format: ".1f"}
  staticLatency: {figure: latency, series: static, x: 32, stat: y, unit: ms, format: ".0f"}
  packedLatency: {figure: latency, series: packed, x: 32, stat: y, unit: ms, format: ".0f"}

tables:
  results:
    data: train
    rows: [corpus, method]
    value:
      - {column: padding_percent, format: ".0f", best: min}
      - {column: train_s, heading: Time (s), error: sd, format: ".2f", best: min}
      - {column: final_loss, heading: Loss, format: ".2f"}
    among: method

claims:
  packing-pays: {number: packedSpeedup, at_least: 1.5}
