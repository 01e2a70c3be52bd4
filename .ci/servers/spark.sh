# No server: Apache Spark, in $CACHE/spark. Each test starts a cluster of its own on loopback.
packages+=(default-jre-headless python3-venv procps)

install_spark() {
  local version=4.0.1
  [ -e "$CACHE/spark/pyspark-$version" ] && return
  /usr/bin/python3 -m venv --clear "$CACHE/spark"
  "$CACHE/spark/bin/pip" install --quiet "pyspark==$version"
  touch "$CACHE/spark/pyspark-$version"
}

start_spark() { :; }
