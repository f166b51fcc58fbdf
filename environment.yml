# Everything that Layerscope runs on. `./layerscope` builds this under LAYERSCOPE_HOME.
# Qualcomm's libraries, torchvision and timm are pinned in scripts/setup.sh, because they install
# without dependencies.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu=2.14
  - openjdk=25
  - maven=3.9
  - ijava=1.4.0
  - jupyterlab=4
  - plotly=7 # its JupyterLab extension draws the figures, offline
  - nbclient=0.11
  - pytest=9
  # To build the bridge
  - cmake>=3.28
  - ninja
  - cxx-compiler
  - flatbuffers=24.3.25 # headers for the flatc in the ExecuTorch wheel
  - nlohmann_json=3
  - openssl=3
  - pip
  - pip:
      - executorch==1.5.1
      - torchao==0.18.0
      - pydot==4.0.1 # ExecuTorch imports it without declaring it
      - transformers==5.27.1
      - scikit-image==0.26.0
