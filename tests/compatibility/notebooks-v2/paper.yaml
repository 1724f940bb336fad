# The data is made up.
figures:
  speed: {script: nb/plots.ipynb, cwd: results, pick: cell 2}
  time: {script: nb/plots.ipynb, cwd: results, pick: cell time, width: 0.5 column}
