datasets:
  train: {path: zeus/summary_train.csv, filter: target_epoch IS NOT NULL}
  power: zeus/summary_power_v100.csv
  configs:
    sql: |
      SELECT dataset, target_metric, batch_size, power_limit,
        avg(target_epoch * time_per_epoch) AS time_s,
        avg(target_epoch * time_per_epoch * average_power) AS energy,
        coalesce(stddev(target_epoch * time_per_epoch * average_power), 0) AS sd
      FROM train JOIN power USING (dataset, network, batch_size, optimizer) GROUP BY ALL
  savings:
    sql: |
      SELECT dataset,
        min(energy) FILTER (power_limit = 250 AND batch_size = usual) AS baseline,
        min(energy) FILTER (power_limit = 250) / baseline AS "Best batch size",
        min(energy) FILTER (batch_size = usual) / baseline AS "Best power limit",
        min(energy) / baseline AS "Best of both"
      FROM configs JOIN (VALUES
        ('librispeech', 40, 192), ('squad', 84, 32), ('sentiment140', 0.84, 128),
        ('imagenet', 0.65, 256), ('cifar100', 0.6, 1024), ('movielens-1m', 0.41, 1024)
      ) defaults(dataset, target_metric, usual) USING (dataset, target_metric) GROUP BY ALL
figures:
  zeus-savings:
    kind: bar
    data: savings
    x: dataset
    y: [Best batch size, Best power limit, Best of both]
    marks: [{y: 1, label: Baseline, linestyle: dotted}]
    axes: {ylabel: Normalized energy}
  zeus-pareto:
    kind: scatter
    data: configs
    where: {dataset: librispeech, target_metric: 40}
    x: time_s
    y: energy
    time_unit: s
    label: Feasible
    height: 2.5in
    marks:
      - {front: [min, min], label: Pareto front, text: "{batch_size}, {power_limit}W"}
      - {slope: 90, text: 90 W, linestyle: dotted}
      - {slope: 210, text: 210 W, linestyle: dotted}
    axes: {xlim: [0, 80000], ylim: [0, 1.2e7], xlabel: Training time (s), ylabel: Energy (J)}
  zeus-batch:
    kind: line
    data: configs
    filter: energy = min(energy) OVER (PARTITION BY dataset, target_metric, batch_size)
    where: {dataset: librispeech, target_metric: 40}
    x: batch_size
    y: energy
    bounds: sd
    axes: {xscale: log2, ylabel: Energy (J)}
