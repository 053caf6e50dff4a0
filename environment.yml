# From this folder:  conda env create -f environment.yml && conda activate waldlab
name: waldlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9.18
  - dask-core>=2025.9
  - distributed>=2025.9
  - hypothesis
  - ipywidgets>=8.1.7
  - jupyterlab>=4.4.7
  - matplotlib-base>=3.10
  - nbconvert-core>=7.16.6
  - nbval>=0.11
  - numba>=0.62
  - numpy>=2.2
  - pandas>=2.3
  - papermill>=2.6
  - pillow>=11.3
  - psutil
  - pytest
  - pytest-xdist
  - scikit-image>=0.25.2
  - scikit-learn>=1.7
  - scipy>=1.15
  - tqdm>=4.67
  - pip
  - pip:
      - --editable .
