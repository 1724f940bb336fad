venue: usenix
series:
  cluster=seren: Seren
  cluster=kalos: {label: Kalos, linestyle: solid}
  pai: PAI
  philly: Philly
  complete: {label: Completed, color: C0}
  cancel: {label: Canceled, color: C3}
  fail: {label: Failed, color: C1}
  measure=gpu: Job Count
  measure=gpu_time: GPU Time
  GPU memory: {linestyle: dashed}
  Send: {color: C3, linestyle: solid}
  Receive: {color: C2, linestyle: dashed}
  GPU Node: {color: C4, linestyle: solid}
  CPU Node: {color: C2, linestyle: dashed}
datasets:
  states:
    path: acme/cluster_summary.csv
    melt: {columns: "(complete|cancel|fail)_rate_(gpu|gpu_time)", into: [state, measure, share]}
  arrays: {path: "acme/util_pkl/{name}.pkl", records: "{axis}/{point}"}
  cdfs:
    sql: |
      SELECT name, x.axis // 2 + 1 AS pair, point, x.value AS x, y.value AS "CDF (%)"
      FROM arrays x JOIN arrays y USING (name, point) WHERE x.axis % 2 = 0 AND y.axis = x.axis + 1 ORDER BY ALL
    derive: {cluster: "regexp_extract(name, 'seren|kalos|pai|philly')"}
figures:
  acme-state:
    kind: bar
    data: states
    where: {id: [Seren, Kalos]}
    x: id
    y: share
    by: state
    facet: measure
    unit: "%"
    values: .1f
    across: 2
    height: 1.6in
    axes: {ylim: [0, 100%], xlabel: ""}
  acme-utilisation:
    <<: &curves {kind: line, data: cdfs, x: x, y: CDF (%), along: point, by: cluster}
    where: {name: [util_gpu_seren, util_gpu_kalos, util_gpu_pai, util_gpu_philly], pair: 1}
    axes: {xlabel: GPU utilisation (%)}
  acme-resources:
    <<: *curves
    across: 2
    legend: each
    width: full
    axes: {xlim: [0, 100]}
    panels:
      - where: {name: [util_gpu_seren, util_gpu_kalos_full], pair: [3, 5]}
        derive: {metric: "if(pair = 5, 'TC', 'SM')"}
        dash: metric
        axes: {xlabel: (a) GPU activity (%)}
      - where: {name: [util_cpu_mem_seren, util_cpu_mem_kalos, util_gpu_seren, util_gpu_kalos_full], pair: 2}
        derive: {metric: "if(name LIKE '%cpu%', 'CPU memory', 'GPU memory')"}
        dash: metric
        axes: {xlabel: (b) Memory in use (%)}
      - where: {name: [util_cpu_mem_seren, util_cpu_mem_kalos], pair: 1}
        axes: {xlabel: (c) CPU utilisation (%)}
      - where: {name: ib_seren}
        derive: {way: "['Send', 'Receive'][pair]", x: "100 * x / max(x) OVER (PARTITION BY name, pair)"}
        by: way
        axes: {xlabel: (d) InfiniBand bandwidth (% of maximum)}
  acme-temperature:
    <<: *curves
    where: {name: [gpu_temp_seren, gpu_temp_kalos]}
    derive: {sensor: "['GPU', 'GPU memory'][pair]"}
    dash: sensor
    axes: {xlim: [20, 85], xlabel: Temperature (°C)}
  acme-power:
    <<: *curves
    across: 2
    legend: each
    width: full
    panels:
      - where: {name: [gpu_power_seren, gpu_power_kalos]}
        axes: {xticks: [auto, 60], xlabel: (a) GPU power (W)}
        marks:
          - {x: 400, linestyle: dashed}
          - {text: A100 TDP, to: [400, 50]}
          - {text: Max=600, to: [600, 100]}
      - where: {name: server_power}
        derive: {node: "['GPU Node', 'CPU Node'][pair]"}
        by: node
        axes: {xticks: [auto, 520], xlabel: (b) Server power (W)}
        marks: [{text: Max=960, to: [960, 100]}, {text: Max=6550, to: [6550, 100]}]
