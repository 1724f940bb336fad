venue: usenix
series:
  pollux: Pollux
  optimus: Optimus
  tiresias: Tiresias
datasets:
  jobs: &summaries
    path: pollux/results-jobload/{policy}-{load}/summary.json
    records: jcts/{workload}/{name}
    columns: {jct: value}
    units: {jct: s}
  arrivals:
    path: ["pollux/workloads-{load}/{workload}.csv", "pollux/workloads/{workload}.csv"]
    units: {time: s}
  finished:
    sql: |
      SELECT jobs.*, time_s + jct_s AS makespan_s FROM jobs JOIN arrivals USING (workload, name)
      WHERE jobs.load = coalesce(arrivals.load, 1)
  intervals: {<<: *summaries, path: "pollux/results-period/{policy}-{interval}/summary.json"}
  runs: {<<: *summaries, path: "pollux/results-inter/{run}/summary.json"}
  interference:
    sql: |
      SELECT * FROM runs JOIN (VALUES
        ('avoid', 'enabled', '0%'), ('avoid', 'enabled', '25%'), ('avoid', 'enabled', '50%'),
        ('noavoid', 'disabled', '0%'), ('inter25', 'disabled', '25%'), ('inter50', 'disabled', '50%')
      ) AS t(run, avoidance, slowdown) USING (run) ORDER BY slowdown
figures:
  pollux-load:
    kind: line
    data: finished
    x: load
    by: policy
    per: workload
    unit: h
    axes: {xformat: .1fx, xlabel: Relative job load}
    across: 2
    height: 1.6in
    panels:
      - {y: jct}
      - {y: makespan, estimate: max}
  pollux-interval:
    kind: bar
    data: intervals
    where: {interval: [30s, 1m, 2m, 4m, 8m]}
    x: interval
    y: jct
    by: policy
    per: workload
    unit: h
    values: .2f
    legend: none
    axes: {xlabel: Scheduling interval}
  pollux-interference:
    kind: bar
    data: interference
    x: slowdown
    y: jct
    by: avoidance
    hatch: avoidance
    label: Avoidance {avoidance}
    per: workload
    unit: h
    values: .2f
