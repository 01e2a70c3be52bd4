# Headless Chromium, for the review page and the report. Each test starts its own.
packages+=(chromium chromium-driver)

start_chromium() { :; }
