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

install_playwright() { "$env/bin/python" -I -m pip install --target "$1" playwright==1.66.1; }

# Maven runs the tests in a browser only if LAYERSCOPE_TEST_BROWSER is set.
provide_browser() {
  LAYERSCOPE_TEST_BROWSER=$(type -P chromium || type -P chromium-browser || true)
  if [[ -z $LAYERSCOPE_TEST_BROWSER ]]; then
    [[ -z ${CI:-} ]] || fail "the tests in a browser need chromium on PATH."
    say "SKIPPING the tests in a browser: they need chromium on PATH"
    return
  fi
  LAYERSCOPE_TEST_PLAYWRIGHT=$LAYERSCOPE_HOME/envs/playwright-$(fingerprint scripts/checks.sh)
  provide "$LAYERSCOPE_TEST_PLAYWRIGHT" "Playwright" install_playwright
  export LAYERSCOPE_TEST_BROWSER LAYERSCOPE_TEST_PLAYWRIGHT
}

# Starts the server behind scripts/preloaded/python, in a folder that only this user can enter.
preload_python() {
  LAYERSCOPE_TEST_PRELOADED=$(mktemp -d)/socket
  export LAYERSCOPE_TEST_PRELOADED LAYERSCOPE_TEST_PYTHON=$root/scripts/preloaded/python
  QNN_SDK_ROOT=$env/qairt LD_LIBRARY_PATH=$env/qairt/lib/x86_64-linux-clang \
    PYTHONHASHSEED=0 PYTHONUTF8=1 OMP_NUM_THREADS=1 "$env/bin/python" -s -B -u \
    scripts/preloaded/server.py >"$LAYERSCOPE_HOME/logs/preloaded.log" 2>&1 </dev/null &
}

run_format() {
  provide_linters
  cd "$root" || exit 2
  "$linters/bin/ruff" check --no-cache --select I --fix --quiet
  "$linters/bin/ruff" format --no-cache
  "$linters/bin/clang-format" -i native/src/* native/tests/device/*.cpp
  "$linters/bin/biome" format --write
  maven --quiet -Pchecks spotless:apply
}

lint() {
  say "linting shell, Python, JavaScript and C++"
  "$linters/bin/shellcheck" --external-sources layerscope .ci/run scripts/*.sh \
    dsl/src/test/{isolated/bin/java,made_up_sources.sh} scripts/preloaded/python
  "$linters/bin/ruff" check --no-cache
  "$linters/bin/ruff" format --no-cache --check
  "$linters/bin/mypy" --python-executable "$env/bin/python" --cache-dir "$LAYERSCOPE_HOME/mypy"
  "$linters/bin/biome" check --error-on-warnings
  "$linters/bin/clang-format" --dry-run --Werror native/src/* native/tests/device/*.cpp
}

check_all_but_java() {
  lint
  say "testing the bridge"
  "$env/bin/python" -B -m pytest --quiet -p no:cacheprovider native/tests
  provide_head_start # for the tests that start Java
}

# Makes today's public classes those that japicmp guards, once they have passed its check.
record_api() {
  maven -Pchecks -DskipTests --projects dsl --also-make clean verify
  cd dsl/target/checked/classes || exit 2
  # By the outer class: what is nested in a hidden interface calls itself public too.
  "$env/lib/jvm/bin/javap" dev/layerscope/{,api/,tensor/}*.class |
    sed -nE 's/^public ([a-z]+ )*(class|interface) ([A-Za-z0-9.]+)[ <].*/\3/p' | tr . / |
    while read -r name; do compgen -G "${name}[.\$]*"; done | LC_ALL=C sort |
    xargs "$env/lib/jvm/bin/jar" --create --no-manifest --date 2026-01-01T00:00:00Z \
      --file "$root/dsl/src/test/saved/api.jar"
}

# Other arguments go to Maven: `./layerscope test -Dtest=OracleTest` runs one class.
run_test() {
  provide_linters
  cd "$root" || exit 2
  export LAYERSCOPE_DEVICE_SETUP=$root/target/device-setup # The user's SDK is not for the tests.
  if [[ ${1:-} == --fast ]]; then
    lint
    maven -Pchecks -DexcludedGroups=slow "${@:2}" verify
  elif [[ ${1:-} == --record-api ]]; then
    record_api
  elif (($# > 0)); then
    provide_test_device
    provide_browser
    maven -Dsurefire.failIfNoSpecifiedTests=false "$@" verify
  else
    provide_test_device
    provide_browser
    preload_python
    export LAYERSCOPE_JAVA_OPTIONS=$BRIEF_JAVA LAYERSCOPE_CACHE=$root/dsl/target/test-cache
    rm -rf "$LAYERSCOPE_CACHE"
    # The left side takes the second core while Java is compiled. Unlike a background job, a
    # pipeline ends whole on Ctrl-C.
    check_all_but_java >&2 | maven -Pchecks -DexcludedGroups=large verify
  fi
}

# Arguments go to JMH.
run_microbenchmarks() {
  cd "$root/dsl" || exit 2
  maven --quiet -Pjmh test-compile dependency:build-classpath -Dmdep.outputFile=target/jmh/path.txt
  "$env/lib/jvm/bin/java" --sun-misc-unsafe-memory-access=allow --add-modules jdk.incubator.vector \
    -cp "target/jmh/classes:target/jmh/test-classes:$(<target/jmh/path.txt)" org.openjdk.jmh.Main "$@"
}
