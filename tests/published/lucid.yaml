series:
  "false": without adaptdl
  "true": adaptdl
  submit: {label: Real, color: C1, linestyle: dashed}
  pred: {label: Prediction, color: C0}
  speed1: {label: ResNet18, color: C0}
  speed2: {label: Partner, color: C1}
datasets:
  training:
    path: lucid/EfficientNetB0/{adaptive}.csv
    columns: {epoch: ""}
  venus:
    path: lucid/Venus_throughput_pred.csv
    melt: {columns: "(submit|pred)_gpu_(job|num)", into: [source, measure, submitted]}
  pairs: lucid/colocate_info.csv
  solo: lucid/single_data.csv
  packing:
    sql: |
      SELECT a.gpu_util + b.gpu_util AS "Summed GPU utilization (%)", (speed1 + speed2) / 2 AS speed
      FROM pairs
      JOIN solo a ON (a.model, a.dataset, a.batchsize, a.amp) = (model1, dataset1, batchsize1, amp1)
      JOIN solo b ON (b.model, b.dataset, b.batchsize, b.amp) = (model2, dataset2, batchsize2, amp2)
figures:
  lucid-training:
    kind: line
    data: training
    x: epoch
    across: 2
    height: 1.5in
    panels:
      - {y: Loss/Valid, axes: {ylabel: Validation loss}}
      - {y: Accuracy/Valid, axes: {ylabel: Validation accuracy}}
  lucid-prediction:
    kind: line
    data: venus
    y: submitted
    by: source
    zero: calendar
    width: full
    height: 2.6in
    axes: {xticks: {every: 2d}}
    panels:
      - {where: {measure: job}, axes: {ylabel: Jobs, ylim: [0, 50]}}
      - {where: {measure: num}, axes: {ylabel: GPUs, ylim: [0, 500]}}
  lucid-packing:
    kind: scatter
    data: packing
    x: Summed GPU utilization (%)
    y: speed
    label: Pairs of jobs
    marks: [{fit: line, x: 100, label: Fit, color: C1, text: "{predicted:.2f}"}]
    axes: {ylabel: Normalized speed}
  lucid-partners:
    kind: bar
    data: pairs
    where: {model1: ResNet18, batchsize1: 64, batchsize2: 64, amp1: 0, amp2: 0,
            model2: [PointNet, PPO, LSTM, DCGAN, ResNet18]}
    x: model2
    y: [speed1, speed2]
    values: ".2f"
    axes: {xlabel: Partner, ylabel: Normalized speed}
