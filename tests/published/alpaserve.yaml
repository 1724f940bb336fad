series:
  mp-search-sep: AlpaServe
  sr-replace: Clockwork++
  sr-greedy: SR
  mp-greedy-4: Greedy
  mp-round-robin: Round robin
  v1: MAF1
  v2: MAF2
datasets:
  azure:
    path: alpaserve/sec6_2_data/azure_{trace}_mixed.tsv
    columns: &columns [experiment, models, devices, memory, rate, distribution, process, arrivals,
                       slo_scale, duration, policy, placement, goodput, mode]
    derive:
      policy: regexp_replace(policy, '-[0-9]+$', '')
      SLO attainment (%): 100 * goodput
      rate_scale: (arrivals::STRUCT(rate_scale DOUBLE, cv_scale DOUBLE, trace_dir TEXT)).rate_scale
      cv_scale: (arrivals::STRUCT(rate_scale DOUBLE, cv_scale DOUBLE, trace_dir TEXT)).cv_scale
    filter: policy != 'mp-search'
  ablation:
    path: alpaserve/ablation_*/*.tsv
    columns: *columns
    derive:
      SLO attainment (%): 100 * goodput
      cv: (arrivals::STRUCT(cv DOUBLE)).cv
figures:
  alpaserve-devices:
    kind: line
    data: azure
    where: {experiment: goodput_vs_num_devices}
    x: devices
    y: SLO attainment (%)
    by: policy
    facet: trace
    across: 2
    height: 1.5in
    marks: [{x: first, at_least: 99, label: 99% attained}]
    axes: {ylim: [60, null]}
  alpaserve-sweeps:
    kind: line
    data: azure
    y: SLO attainment (%)
    by: policy
    facet: trace
    across: 2
    height: 3.6in
    panels:
      - {where: {experiment: goodput_vs_rate_scale}, x: rate_scale, marks: [{x: last, at_least: 99, label: 99% attained}], axes: {ylim: [60, null]}}
      - {where: {experiment: goodput_vs_cv_scale}, x: cv_scale, marks: [{x: last, at_least: 99, label: 99% attained}], axes: {ylim: [40, null]}}
      - {where: {experiment: goodput_vs_slo}, x: slo_scale, marks: [{x: first, at_least: 99, label: 99% attained}], axes: {ylim: [0, null]}}
  alpaserve-ablation:
    kind: line
    data: ablation
    y: SLO attainment (%)
    by: policy
    across: 2
    height: 1.5in
    share: y
    marks: [{x: last, at_least: 99, label: 99% attained}]
    axes: {ylim: [60, null]}
    panels:
      - {where: {experiment: goodput_vs_rate}, x: rate, axes: {xlabel: Rate (requests/s)}}
      - {where: {experiment: goodput_vs_cv}, x: cv}
