# shellcheck shell=bash
# `./layerscope spark`. Sourced by the launcher, after set-up. Spark is fetched by its first use.
: "${root:?}" "${env:?}" "${jars:?}"

# Beside the jars, all that an executor needs to set up its tools.
FOR_EXECUTORS=(layerscope environment.yml scripts/setup.sh scripts/spark.sh
  scripts/torchvision_operators.py native/CMakeLists.txt native/src)

# The folder becomes a SPARK_HOME, which is a folder of jars with a file named RELEASE.
build_spark() {
  local folder=$1
  mkdir -p "$folder/source"
  tar -C "$root" -c spark/pom.xml spark/src | tar -C "$folder/source" -x
  cp "$(project_pom)" "$folder/source/pom.xml"
  chmod -R u+w "$folder/source"
  maven --file "$folder/source/spark/pom.xml" -Dmaven.test.skip package \
    dependency:copy-dependencies -DincludeScope=runtime "-DoutputDirectory=$folder/jars"
  mv "$folder/source/spark/target/layerscope-spark.jar" "$folder"
  rm -rf "$folder/source"
  touch "$folder/RELEASE"
}

provide_spark() {
  spark=$LAYERSCOPE_HOME/builds/spark-$(fingerprint spark/pom.xml spark/src)
  provide "$spark" "Spark (about 250 MB)" build_spark
  touch -c "$spark/ready" 2>/dev/null || true
}

build_executors_archive() {
  mkdir -p "$1"
  tar -cf "$1/layerscope.tar" -C "$root" "${FOR_EXECUTORS[@]}" -C "$jars" lib
}

# exec_spark CLASS ARGUMENTS...: Spark's launcher prints the command, with the options that Java needs.
exec_spark() {
  local words
  export SPARK_HOME=$spark SPARK_SCALA_VERSION=2.13 JAVA_HOME=$env/lib/jvm
  mapfile -d '' words < <("$JAVA_HOME/bin/java" -Xmx128m -cp "$spark/jars/*" \
    org.apache.spark.launcher.Main "$@" </dev/null)
  wait "$!" || fail "Spark's launcher refuses these options: ${*:2}"
  words[1]=${words[1]#$'\n'}
  exec "${words[@]:1}"
}

# Arguments go to spark-submit. It is the user's own, if SPARK_HOME has one.
exec_driver() {
  local archive application
  archive=$LAYERSCOPE_HOME/builds/executors-$({ fingerprint "${FOR_EXECUTORS[@]}" &&
    stat -c '%n %Y' "$jars/lib/layerscope.jar"; } | sha256sum | cut -c1-12)
  provide "$archive" "the archive for Spark's executors" build_executors_archive
  touch -c "$archive/ready" 2>/dev/null || true
  application=(--class dev.layerscope.spark.Driver --deploy-mode client "$@"
    "$spark/layerscope-spark.jar" "$archive/layerscope.tar")
  [[ ! -x ${SPARK_HOME:-}/bin/spark-submit ]] || exec "$SPARK_HOME/bin/spark-submit" "${application[@]}"
  exec_spark org.apache.spark.deploy.SparkSubmit "${application[@]}"
}

run_spark() {
  case ${1:-} in
    tasks) exec_java dev.layerscope.task.TaskServer ;;
    driver)
      provide_spark
      exec_driver "${@:2}"
      ;;
    master)
      provide_spark
      # Layerscope does not submit over HTTP, so that port stays closed.
      export SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false ${SPARK_MASTER_OPTS:-}"
      exec_spark org.apache.spark.deploy.master.Master "${@:2}"
      ;;
    worker)
      provide_spark
      export SPARK_WORKER_DIR=${SPARK_WORKER_DIR:-$LAYERSCOPE_HOME/spark-work}
      # Each application leaves its copy of Layerscope there, unless the worker cleans up.
      export SPARK_WORKER_OPTS="-Dspark.worker.cleanup.enabled=true ${SPARK_WORKER_OPTS:-}"
      exec_spark org.apache.spark.deploy.worker.Worker "${@:2}"
      ;;
    *) fail "usage: ./layerscope spark master [OPTIONS], or spark worker [OPTIONS] spark://HOST:7077" ;;
  esac
}
