# rspamd without Bayes or network modules: scans on 127.0.0.1:17333 and $SCRATCH/rspamd/socket,
# and a milter on 127.0.0.1:17332.
packages+=(rspamd)

start_rspamd() {
  configure_rspamd "$1" 1733
  run_rspamd "$1" 1733
}

# These two take a folder, and the first four digits of its ports.
configure_rspamd() {
  cp -r /etc/rspamd "$1/etc"
  sed -i -E '/^\s*"(glob;)?https:\/\//d; s/fallback\+file:/file:/' "$1"/etc/modules.d/*.conf
  : >"$1/etc/statistic.conf"
  local override=$1/etc/override.d module
  mkdir -p "$override"
  for module in rbl surbl emails fuzzy_check dkim dkim_signing arc spf dmarc asn bimi mx_check multimap \
    whitelist rspamd_update url_redirector reputation neural replies ratelimit greylist history_redis \
    hfilter once_received; do
    echo 'enabled = false;' >"$override/$module.conf"
  done
  echo 'phishtank_enabled = false; openphish_enabled = false;' >"$override/phishing.conf"
  # Compiling the patterns takes half a minute, so they are kept between runs.
  install -d -o _rspamd "$CACHE/hyperscan"
  cat >"$override/options.inc" <<OPTIONS
filters = "chartable,regexp"; disable_monitoring = true; hs_cache_dir = "$CACHE/hyperscan";
dns { nameserver = ["127.0.0.1:17053"]; timeout = 0.05s; retransmits = 1; }
OPTIONS
  echo "bind_socket = [\"127.0.0.1:${2}3\", \"$1/socket mode=0666\"]; count = 2;" >"$override/worker-normal.inc"
  echo "bind_socket = \"127.0.0.1:${2}4\";" >"$override/worker-controller.inc"
  echo "bind_socket = \"127.0.0.1:${2}2\"; upstream \"local\" { default = yes; self_scan = yes; }" \
    >"$override/worker-proxy.inc"
}

run_rspamd() {
  chown -R _rspamd: "$1"
  rspamd -u _rspamd -g _rspamd -c "$1/etc/rspamd.conf" --var=CONFDIR="$1/etc" \
    --var=LOCAL_CONFDIR="$1/etc" --var=DBDIR="$1" --var=RUNDIR="$1" --var=LOGDIR="$1" >/dev/null 2>&1
  wait_for curl -fsS --noproxy '*' "http://127.0.0.1:${2}3/ping"
}
