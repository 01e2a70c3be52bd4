# ClamAV with one local signature and none of the official ones, on 127.0.0.1:17310.
packages+=(clamav-daemon clamdscan)

start_clamd() {
  mkdir "$1/db"
  printf 'Local.Test.Marker:0:*:%s\n' "$(printf HARMLESS-TEST-MARKER-0001 | od -An -tx1 | tr -d ' \n')" \
    >"$1/db/local.ndb"
  printf '%s\n' "DatabaseDirectory $1/db" 'TCPSocket 17310' 'TCPAddr 127.0.0.1' "LogFile $1/log" \
    'StreamMaxLength 2M' 'User clamav' >"$1/clamd.conf"
  chown -R clamav: "$1"
  clamd -c "$1/clamd.conf" >/dev/null 2>&1
  wait_for clamdscan -c "$1/clamd.conf" --ping 1
}
