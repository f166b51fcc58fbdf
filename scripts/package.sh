# shellcheck shell=bash
# `./layerscope package [FOLDER]`. Sourced by the launcher, after Java's set-up.

: "${root:?}"

# What an archive has beside its jars. The environment and the bridge are built on first use.
SHIPPED=(layerscope README.md docs notebooks environment.yml scripts/setup.sh kernel/jupyter
  scripts/pip.sh scripts/torchvision_operators.py scripts/spark.sh spark/pom.xml spark/src
  native/CMakeLists.txt native/src)

build_archive() {
  local work=$1 name=$2 version=${2#layerscope-}
  local source=$work/source top=$work/$name
  local repository=$top/maven/dev/layerscope
  mkdir -p "$source" "$repository/"{layerscope,layerscope-dsl}"/$version"
  tar -C "$root" -c "${JAVA_SOURCES[@]}" | tar -C "$source" -x
  maven --quiet --file "$source/pom.xml" -Dmaven.test.skip -Prelease package
  tar -C "$root" --exclude .ipynb_checkpoints --exclude 'notebooks/*/*' --exclude '*.scope' \
    --exclude notebooks/results \
    --exclude '*.html' -c "${SHIPPED[@]}" | tar -C "$top" -x
  mv "$source/kernel/target/lib" "$top"
  mv "$source/bench/target/layerscope-bench.jar" "$top/lib"
  cp "$source/pom.xml" "$repository/layerscope/$version/$name.pom"
  cp "$source/dsl/pom.xml" "$repository/layerscope-dsl/$version/layerscope-dsl-$version.pom"
  cp "$source"/dsl/target/*.jar "$repository/layerscope-dsl/$version"
  for file in "$repository"/*/*/*; do sha1sum <"$file" | cut -c1-40 >"$file.sha1"; done
  tar -C "$work" --sort name --owner 0 --group 0 --numeric-owner -czf "$work/archive" "$name"
}

run_package() {
  local folder=${1:-$root/target} name
  [[ $# -le 1 && $folder != -* ]] || fail "usage: ./layerscope package [FOLDER]"
  name=layerscope-$(release)
  mkdir -p "$folder" || fail "cannot write to $folder. Name another folder."
  packing=$(mktemp -d "$folder/.package-XXXXXX")
  trap 'rm -rf "$packing"' EXIT
  say "building the archive"
  build_archive "$packing" "$name" >&2
  mv "$packing/archive" "$folder/$name.tar.gz"
  echo "$folder/$name.tar.gz"
}
