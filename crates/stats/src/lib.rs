//! Statistics for error rates. Knows nothing of mail, files or clocks.
