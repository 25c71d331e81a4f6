#!/bin/bash
# Write deploy/tls: one certificate, good for ten years, for the nodes at the given addresses.
# The authority's key is thrown away, so run this again with every address to add a node.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 HEAD_IP EDGE_IP..." >&2; exit 2; }
umask 077
folder=$(dirname "$0")/tls
mkdir -p "$folder"
cd "$folder"
trap 'rm -f ca.key' EXIT

new=(req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650)
openssl "${new[@]}" -subj '/CN=crosscam cluster' -keyout ca.key -out ca.pem
openssl "${new[@]}" -subj '/CN=crosscam node' -keyout node.key -out node.pem \
    -CA ca.pem -CAkey ca.key -addext 'basicConstraints=critical,CA:FALSE' \
    -addext "subjectAltName=DNS:localhost,IP:127.0.0.1$(printf ',IP:%s' "$@")"
