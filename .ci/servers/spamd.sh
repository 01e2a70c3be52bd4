# SpamAssassin without Bayes or network tests, on 127.0.0.1:17830 and $SCRATCH/spamd/socket.
packages+=(spamassassin spamd spamc)

start_spamd() {
  mkdir "$1/site"
  cp /etc/spamassassin/*.pre "$1/site"
  printf '%s\n' 'use_bayes 0' 'bayes_auto_learn 0' 'dns_available no' 'skip_rbl_checks 1' \
    'skip_uribl_checks 1' >"$1/site/local.cf"
  spamd --local --nouser-config --daemonize --username debian-spamd --siteconfigpath "$1/site" \
    --listen 127.0.0.1:17830 --listen "$1/socket" --max-children 2 --min-children 2 \
    --max-conn-per-child 2000 --syslog "$1/log" --pidfile "$1/pid"
  wait_for spamc -K -d 127.0.0.1 -p 17830
}
