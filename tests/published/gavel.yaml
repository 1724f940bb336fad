venue: usenix
series:
  k80: K80
  p100: P100
  v100: V100
  LM: LSTM
datasets:
  alone:
    path: gavel/oracle_throughputs.json
    records: "{gpu}/{job}/null"
    derive: {model: "split_part(job, ' (', 1)"}
  pairs:
    path: gavel/oracle_throughputs.json
    records: p100/{job}/{partner}/{side}
  colocated:
    sql: |
      SELECT a.model, b.model AS partner, pairs.job, pairs.partner AS other,
        max(pairs.value / a.value) FILTER (side = 0) AS own, max(pairs.value / b.value) FILTER (side = 1) AS theirs
      FROM pairs JOIN alone a ON a.job = pairs.job JOIN alone b ON b.job = pairs.partner
      WHERE a.gpu = 'p100' AND b.gpu = 'p100' AND a.model <= b.model GROUP BY ALL ORDER BY ALL
  runtimes: {path: "gavel/num_jobs=1024.out", records: "0/{method}", columns: {runtime: value}, units: {runtime: s}}
  throughputs: {path: "gavel/num_jobs=1024.out", records: "1/{method}/{job}"}
  pop:
    sql: |
      SELECT ['Original', 'POP-2', 'POP-4', 'POP-8', 'Gandiva'][t.method + 1] AS name, runtime_s,
        avg(t.value / base.value) AS ratio, stddev_pop(t.value / base.value) AS sd
      FROM runtimes JOIN throughputs t USING (method) JOIN throughputs base USING (job)
      WHERE base.method = 0 GROUP BY ALL ORDER BY runtime_s
figures:
  gavel-throughput: &bars
    kind: bar
    data: alone
    where:
      job: [Transformer (batch size 256), A3C, CycleGAN, ResNet-18 (batch size 256), ResNet-50 (batch size 128)]
      model: [Transformer, A3C, CycleGAN, ResNet-18, ResNet-50]
    x: model
    y: value
    by: gpu
    normalize: k80
    values: .1f
    axes: {ylabel: Throughput relative to K80}
  gavel-cost:
    <<: *bars
    derive: {per_dollar: "value / CASE gpu WHEN 'k80' THEN 0.52 WHEN 'p100' THEN 1.68 ELSE 2.85 END"}
    y: per_dollar
    axes: {ylabel: Throughput per dollar relative to K80}
  gavel-colocation:
    kind: heatmap
    data: colocated
    where:
      job: &six [A3C, CycleGAN, LM (batch size 20), ResNet-18 (batch size 64), ResNet-50 (batch size 128), Transformer (batch size 64)]
      other: *six
    derive: {combined_throughput: "round(own + theirs, 2)"}
    x: partner
    y: model
    value: combined_throughput
    colormap: RdYlGn
    color_range: [1, 2]
    text: "{own:.2f}\n{theirs:.2f}"
  gavel-pop:
    kind: scatter
    data: pop
    x: runtime
    y: ratio
    by: name
    bounds: sd
    names: "{series}"
    legend: none
    axes: {xscale: log, ylim: [0, 1.15], ylabel: Throughput relative to Original}
    marks: [{text: Ideal, at: [900, 0.3], to: [300, 0.8]}]
