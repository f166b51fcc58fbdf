# shellcheck shell=bash
# What the tests over adb need: Debian's adb and adbd, and a runner. Sourced by checks.sh.

: "${root:?}" "${env:?}"

ADB_PACKAGES=(adb adbd android-lib{base,boringssl,cutils,log,ziparchive})

# The packages are unpacked and not installed, since installing adbd would start it for all to reach.
unpack_adb() {
  local folder=$1 mirror package
  # shellcheck disable=SC2016
  local first='$(REPO_URI)'
  mirror=$(apt-get indextargets --no-release-info --format "$first" 'Release: bookworm' | sed -n 1p)
  mkdir -p "$folder/apt/"{lists,cache/archives}/partial
  printf "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n" \
    "$mirror" bookworm "$mirror" bookworm-backports >"$folder/apt/sources.list"
  local apt=(apt-get -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt/cache"
    -o Acquire::Retries=3 -o APT::Sandbox::User=root)
  cd "$folder/apt" || exit 2
  "${apt[@]}" update
  "${apt[@]}" download "${ADB_PACKAGES[@]/%//bookworm-backports}" libprotobuf32 libusb-1.0-0
  for package in *.deb; do dpkg -x "$package" "$folder/debian"; done
  cd "$folder" && rm -rf apt
}

build_test_device() {
  local folder=$1
  unpack_adb "$folder"
  build_native "$(site_packages "$env")" native/tests/device "$folder" novsock runner
}

# Maven runs the tests over adb only if LAYERSCOPE_TEST_DEVICE is set.
provide_test_device() {
  if ! grep -qx VERSION_CODENAME=bookworm /etc/os-release || ! unshare --net --mount ip link; then
    [[ -z ${CI:-} ]] || fail "the tests over adb need root, unshare and ip on Debian 12."
    say "SKIPPING the tests over adb: they need root, unshare and ip on Debian 12"
    return
  fi >/dev/null
  LAYERSCOPE_TEST_DEVICE=$LAYERSCOPE_HOME/builds/device-$(basename "$env")
  LAYERSCOPE_TEST_DEVICE+=-$(fingerprint native/tests/device scripts/test-device.sh)
  provide "$LAYERSCOPE_TEST_DEVICE" "adb, adbd and a runner for the tests" build_test_device
  export LAYERSCOPE_TEST_DEVICE
}
