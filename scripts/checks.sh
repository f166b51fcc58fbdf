# shellcheck shell=bash
# `./layerscope test` and `./layerscope format`. Sourced by the launcher, after set-up.

: "${root:?}" "${env:?}"

# shellcheck source=scripts/test-device.sh
source "$root/scripts/test-device.sh"

provide_linters() {
  linters=$LAYERSCOPE_HOME/envs/linters-$(fingerprint scripts/linters.yml)
  [[ -e $linters/ready ]] || find_conda
  provide "$linters" "the linters" create_conda_environment "$root/scripts/linters.yml"
}

run_format() {
  provide_linters
  cd "$root" || exit 2
  "$linters/bin/ruff" check --no-cache --select I --fix --quiet
  "$linters/bin/ruff" format --no-cache
  "$linters/bin/clang-format" -i native/src/* native/tests/device/*.cpp
  maven --quiet -Pchecks spotless:apply
}

lint() {
  say "linting shell, Python and C++"
  "$linters/bin/shellcheck" --external-sources layerscope .ci/run scripts/*.sh \
    dsl/src/test/isolated/bin/java
  "$linters/bin/ruff" check --no-cache
  "$linters/bin/ruff" format --no-cache --check
  "$linters/bin/mypy" --python-executable "$env/bin/python" --cache-dir "$LAYERSCOPE_HOME/mypy"
  "$linters/bin/clang-format" --dry-run --Werror native/src/* native/tests/device/*.cpp
}

# Arguments other than --fast go to Maven: `./layerscope test -Dtest=OracleTest` runs one class.
run_test() {
  provide_linters
  cd "$root" || exit 2
  if [[ ${1:-} == --fast ]]; then
    lint
    maven -Pchecks -DexcludedGroups=slow "${@:2}" verify
  elif (($# > 0)); then
    provide_test_device
    maven -Dsurefire.failIfNoSpecifiedTests=false "$@" verify
  else
    lint
    provide_test_device
    say "testing the bridge"
    "$env/bin/python" -B -m pytest --quiet -p no:cacheprovider native/tests
    maven -Pchecks -DexcludedGroups=large verify
  fi
}
