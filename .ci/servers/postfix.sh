# A whole delivery path on 127.0.0.1: Postfix, an rspamd milter that greylists, and Dovecot, which files
# tagged mail in Junk. Every user at example.test exists, with the password "open-sesame".
#   17025 SMTP   17026 SMTP with no filter   17587 STARTTLS and AUTH   17465 TLS and AUTH
#   17143 IMAP   17993 IMAP over TLS         $SCRATCH/postfix/ca.pem signed their certificate
source .ci/servers/rspamd.sh
packages+=(postfix dovecot-imapd dovecot-lmtpd dovecot-sieve redis-server openssl)

start_postfix() {
  make_certificate "$1"
  start_milter "$1"
  start_dovecot "$1"
  mkdir "$1/etc" "$1/queue"
  install -d -o postfix "$1/data"
  cat >"$1/etc/main.cf" <<MAIN
compatibility_level = 3.6
queue_directory = $1/queue
data_directory = $1/data
maillog_file = $1/postfix.log
maillog_file_prefixes = $1
myhostname = mx.example.test
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
alias_maps =
mynetworks = 127.0.0.1/32
in_flow_delay = 0
message_size_limit = 1000000
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
default_transport = error:no outbound mail
virtual_mailbox_domains = example.test
virtual_transport = lmtp:inet:127.0.0.1:17024
smtpd_milters = inet:127.0.0.1:17342
milter_default_action = tempfail
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_tls_cert_file = $1/server.pem
smtpd_tls_key_file = $1/server.key
smtpd_sasl_type = dovecot
smtpd_sasl_path = inet:127.0.0.1:17023
MAIN
  local login='-o smtpd_sasl_auth_enable=yes -o smtpd_recipient_restrictions=permit_sasl_authenticated,reject'
  cat >"$1/etc/master.cf" <<MASTER
127.0.0.1:17025 inet n - n - - smtpd
127.0.0.1:17026 inet n - n - - smtpd -o smtpd_milters=
127.0.0.1:17587 inet n - n - - smtpd -o smtpd_tls_security_level=encrypt $login
127.0.0.1:17465 inet n - n - - smtpd -o smtpd_tls_wrappermode=yes $login
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
lmtp unix - - n - - lmtp
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
MASTER
  # Postfix waits for a configuration that has only just been written.
  touch -d '1 minute ago' "$1"/etc/*.cf
  postfix -c "$1/etc" start >/dev/null 2>&1
}

make_certificate() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
  "${new[@]}" -subj /CN=authority -keyout "$1/ca.key" -out "$1/ca.pem" 2>/dev/null
  "${new[@]}" -subj /CN=server -keyout "$1/server.key" -out "$1/server.pem" -CA "$1/ca.pem" -CAkey "$1/ca.key" \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 2>/dev/null
}

start_milter() {
  redis-server --bind 127.0.0.1 --port 17379 --dir "$1" --save '' --daemonize yes --pidfile "$1/redis.pid" >/dev/null
  mkdir "$1/rspamd"
  configure_rspamd "$1/rspamd" 1734
  echo 'servers = "127.0.0.1:17379"; timeout = 2s; whitelist_domains_url = [];' >"$1/rspamd/etc/override.d/greylist.conf"
  echo 'trusted { from = "trusted@example.test"; want_spam = yes; }' >"$1/rspamd/etc/override.d/settings.conf"
  run_rspamd "$1/rspamd" 1734
}

start_dovecot() {
  install -d -o nobody "$1/mail"
  echo 'require ["fileinto"]; if header :is "X-Spam" "Yes" { fileinto "Junk"; }' >"$1/junk.sieve"
  printf 'open-sesame' >"$1/password"
  cat >"$1/dovecot.conf" <<DOVECOT
base_dir = $1/run
state_dir = $1/state
log_path = $1/dovecot.log
protocols = imap lmtp
listen = 127.0.0.1
ssl_cert = <$1/server.pem
ssl_key = <$1/server.key
auth_mechanisms = plain login xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {
  driver = static
  args = password=open-sesame
}
userdb {
  driver = static
  args = uid=nobody gid=nogroup home=$1/mail/%n allow_all_users=yes
}
namespace inbox {
  inbox = yes
  mailbox Junk {
    auto = subscribe
    special_use = \\Junk
  }
}
service imap-login {
  inet_listener imap {
    port = 17143
  }
  inet_listener imaps {
    port = 17993
  }
}
service lmtp {
  inet_listener lmtp {
    port = 17024
  }
}
service auth {
  inet_listener {
    port = 17023
  }
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
protocol lmtp {
  mail_plugins = sieve
}
plugin {
  sieve_before = $1/junk.sieve
  sieve_extensions = +editheader
}
DOVECOT
  sievec -c "$1/dovecot.conf" "$1/junk.sieve"
  dovecot -c "$1/dovecot.conf" >/dev/null 2>&1
}
