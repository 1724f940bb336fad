venue: osdi
fonts: [DejaVu Sans Mono]
formats: [pdf, svg, png]
datasets:
  runs: runs.csv
figures:
  times: {kind: cdf, data: runs, x: time_s, by: system}
tables:
  means: {figure: times, columns: {Mean: mean}, waive: {latex-text: the paper uses T1}}
