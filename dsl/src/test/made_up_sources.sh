#!/usr/bin/env bash
# Fills the folder $1 with what device-setup is given. It runs in the test phone's folder, whose
# made-up SDK and build it uses. The scripts here take the options of ExecuTorch's, and no others.
set -euo pipefail
phone=$PWD
cd "$1"

empty() { for file; do mkdir -p "${file%/*}" && touch "$file"; done; }

cp -a "$phone/sdk" sdk
rm -r sdk/lib/lpai-v6/signed sdk/lib/x86_64-linux-clang
mkdir sdk/lib/x86_64-linux-clang
ln -s "$phone"/sdk/lib/x86_64-linux-clang/libQnn{Htp,System}.so sdk/lib/x86_64-linux-clang
cp -a "$phone/hexagon" tools
empty sdk/include/QNN/QnnInterface.h sdk/lib/x86_64-linux-clang/libQnnLpai{,Prepare_v6,Sim_v6}.so \
  ndk/build/cmake/android.toolchain.cmake ndk/toolchains/llvm/prebuilt/linux-x86_64/bin/clang \
  6.4.0/{tools/elfsigner/elfsigner.py,build/cmake/hexagon_toolchain.cmake,ipc/fastrpc/qaic/Ubuntu/qaic}
echo "Pkg.Revision = 26.2.11394342" >ndk/source.properties

# The tests have no network, so pip finds an empty wheel in CMake's place.
info=cmake-3.31.0.dist-info
empty "wheels/$info/RECORD"
printf 'Metadata-Version: 2.1\nName: cmake\nVersion: 3.31.0\n' >"wheels/$info/METADATA"
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >"wheels/$info/WHEEL"
(cd wheels && "$LAYERSCOPE_ENV/bin/python" -m zipfile -c cmake-3.31.0-py3-none-any.whl "$info")

scripts=source/backends/qualcomm/scripts
mkdir -p "$scripts"
cat >"$scripts/build.sh" <<SCRIPT
set -e
echo "\$*; pip is \$(command -v pip)" >called
getopt -o '' -l skip_x86_64,enable_linux_embedded,build_direct_mode:,soc_model:,release,job_number: -- "\$@"
"\$PYTHON_EXECUTABLE" -c 'import torchgen, yaml, executorch.backends.qualcomm'
test -d "\$QNN_SDK_ROOT" && command -v ninja c++
rm -rf build-android
[[ ! -e \$ANDROID_NDK_ROOT/broken ]] || { echo the compiler is broken && exit 1; }
cp -r "$phone/build" build-android
if [[ \$* =~ --build_direct_mode\\ (.) ]]; then
  test -d "\$HEXAGON_SDK_ROOT" -a -d "\$HEXAGON_TOOLS_ROOT"
  cp -r "$phone/dsp" build-direct
  echo "DSP_TYPE:UNINITIALIZED=\${BASH_REMATCH[1]}" >build-direct/CMakeCache.txt
fi
SCRIPT
cat >"$scripts/sign_library.sh" <<'SCRIPT'
set -e
[[ $* == "--lpai_arch v6" && -e $HEXAGON_SDK_ROOT/tools/elfsigner/elfsigner.py ]]
cd "$QNN_SDK_ROOT/lib/lpai-v6" && mkdir signed && cp unsigned/libQnnLpaiSkel.so signed
SCRIPT
git init --quiet source
git -C source add .
git -C source -c user.name=test -c user.email= commit --quiet --message "Made up"
git -C source tag v1.5.1
