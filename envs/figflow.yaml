# From the repository's root: conda env create --file envs/figflow.yaml
name: figflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  # pip runs in this file's folder.
  - pip:
      - --constraint pins.txt
      - --editable ..
