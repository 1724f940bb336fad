venue: mlsys
datasets:
  book: {path: results.xlsx, format: spreadsheet, sheet: Second}
  log: {path: main.INFO, pattern: '(?P<time>\S+ \S+) .*loss (?P<loss>\S+)', year: 2024}
  joined:
    sources:
      book: {path: results.xlsx, sheet: First}
      log: {path: main.INFO, pattern: '(?P<time>\S+ \S+) .*loss (?P<loss>\S+)', year: 2023}
  # The test links cases to tests/cases.
  tensorboard: {path: cases/tfevents/data, format: tensorboard}
  mlflow: {path: cases/mlflow/data/mlruns, format: mlflow}
  wandb-csv: {path: cases/wandb/data/wandb_export.csv, format: wandb-csv}
  hyperfine: {path: cases/hyperfine-times/data/h.json, format: hyperfine}
  vllm: {path: cases/vllm-repeats/data/rep1.json, format: vllm}
  nccl-tests: {path: cases/nccl-tests/data/allreduce.out, format: nccl-tests}
  megatron: {path: cases/megatron/data/train.out, format: megatron}
  mllog: {path: cases/mllog/data/result_0.txt, format: mllog}
  dmon: {path: cases/dmon/data/dmon.log, format: nvidia-smi-dmon}
  pmon: {path: cases/dmon/data/pmon.txt, format: nvidia-smi-pmon}
  nsight: {path: cases/ncu-units-row/data/ncu.csv, format: nsight-compute}
figures:
  log: {kind: line, data: log, y: loss}
