# The linters of `./layerscope test`. Maven brings those for Java.
channels:
  - conda-forge
dependencies:
  - ruff=0.16
  - mypy=1.20
  - clang-format=22
  - biome=2.4
  - shellcheck=0.11
