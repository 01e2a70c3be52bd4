#!/bin/sh
# Times `mailtrial add` against `formail -s` splitting the same mbox, and gives add's peak memory.
# Usage: bench/add.sh CORPUS [COPIES]    9 copies of the public corpus are 300 MB, and 160 are 5 GB.
# Needs `cargo build --release`, formail and GNU time. PEER=no leaves formail out.
set -eu
corpus=$1
copies=${2:-9}
mailtrial=${MAILTRIAL:-$(dirname "$0")/../target/release/mailtrial}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each copy gets a header of its own, so that every message is new to the trial.
awk 'FNR == 1 { if (NR > 1) print ""; print "From bench@example.org Mon Jan  1 00:00:00 2024"; print "X-Copy: 0" }
     FNR == 1 && /^From / { next }
     { if (/^>*From /) printf ">"; print }
     END { print "" }' "$corpus"/*/*.txt > "$scratch/once"
for copy in $(seq "$copies"); do
  LC_ALL=C sed "s/^X-Copy: 0\$/X-Copy: $copy/" "$scratch/once"
done > "$scratch/mbox"
sync "$scratch/mbox"
echo "$(wc -c < "$scratch/mbox") bytes"

# TIMED is put before each timed command, for a lock or a priority.
for run in $(seq "${RUNS:-3}"); do
  "$mailtrial" init "$scratch/trial$run" > /dev/null
  ${TIMED:-} /usr/bin/time -f 'mailtrial add: %e s, %U + %S s of CPU, %M KB' \
    "$mailtrial" -C "$scratch/trial$run" add "$scratch/mbox" --label attack | head -n 1
  [ "${PEER:-yes}" = no ] || ${TIMED:-} /usr/bin/time -f 'formail -s: %e s, %U + %S s of CPU' \
    formail -s < "$scratch/mbox" > /dev/null
done
