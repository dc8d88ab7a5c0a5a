# conda-forge supplies Python, and pip the rest: run `conda env create -f environment.yml` in this folder.
name: dberm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.12,<3.14
  - pip
  - pip:
      - .
