# The peers' packages, and an rspamd with no rules, which flags only GTUBE, on 127.0.0.1:17353.
packages+=(procmail time python3-venv rspamd postfix spamc zip xz-utils zstd bzip2)

start_peers() {
  cat >"$1/rspamd.conf" <<CONF
options { filters = ""; pidfile = "$1/pid"; disable_monitoring = true; disable_hyperscan = true;
  dns { nameserver = ["127.0.0.1:17053"]; } }
lua = "$1/rules.lua";
logging { type = "file"; filename = "$1/log"; level = "error"; }
actions { reject = 15; }
worker "normal" { bind_socket = "127.0.0.1:17353"; count = 1; mime = false; }
CONF
  : >"$1/rules.lua"
  chown -R _rspamd: "$1"
  rspamd -u _rspamd -g _rspamd -c "$1/rspamd.conf" --var=DBDIR="$1" --var=RUNDIR="$1" >/dev/null 2>&1
  wait_for curl -fsS --noproxy '*' http://127.0.0.1:17353/ping
}
