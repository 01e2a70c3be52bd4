# The peers' packages, and a filter that does nothing, on 127.0.0.1:17353.
packages+=(procmail time rspamd postfix spamc zip xz-utils zstd bzip2)

start_peers() {
  rustc --edition 2024 -O -o "$1/do-nothing" bench/do_nothing.rs
  "$1/do-nothing" &
  wait_for curl -fsS --noproxy '*' http://127.0.0.1:17353/
}
