# No server: the peer that 1-AUC is checked against, for /usr/bin/python3.
packages+=(python3-sklearn)

start_scikit-learn() { :; }
