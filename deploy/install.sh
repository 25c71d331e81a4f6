#!/bin/bash
# Install crosscam on one node: `install.sh head` or `install.sh edge`. Run by `ray up`.
set -euo pipefail
role=$1
cd ~/crosscam
chmod 700 .
. deploy/env.sh

if [ -f node.json ] && grep -qs '"no_restart": true' ~/ray_bootstrap_config.yaml; then
    echo 'With --no-restart, crosscam and its site file are left as they are.'
    exit
fi

line='. ~/crosscam/deploy/env.sh'
grep -qsxF "$line" ~/.bashrc || echo "$line" >> ~/.bashrc

[ -d venv ] || "$CROSSCAM_PYTHON" -m venv venv
pip() { python -m pip --disable-pip-version-check "$@"; }

# Make the nodes' certificate, unless there is one for every address that lasts another year.
# Edge nodes get it with the rest of deploy/.
certify() {
    local addresses address
    addresses=$(python -c 'import sys, yaml
provider = yaml.safe_load(sys.stdin)["provider"]
print(provider["head_ip"], *provider["worker_ips"])' < ~/ray_bootstrap_config.yaml)
    for address in $addresses; do
        openssl verify -CAfile "$RAY_TLS_CA_CERT" -verify_ip "$address" \
            -attime $(($(date +%s) + 365 * 86400)) "$RAY_TLS_SERVER_CERT" &> /dev/null ||
            bash deploy/make-tls.sh $addresses
    done
}

# Whatever may fail, on a clash of settings or for want of a network, comes
# before the running site is touched.
if [ "$role" = head ]; then
    if [ -f site/cloud/deployed.yaml ]; then
        crosscam node settings deploy/site.yaml --site site --check
    fi
    rm -rf wheels.new
    pip wheel --wheel-dir wheels.new --constraint source/constraints.txt './source[video]'
    rm -rf wheels
    mv wheels.new wheels
fi

if [ -f node.json ]; then crosscam node stop; fi
offline=(--no-index --find-links wheels --constraint source/constraints.txt)
pip install "${offline[@]}" --force-reinstall --no-deps "$(ls -t wheels/crosscam-*.whl | head -n 1)"
pip install "${offline[@]}" 'crosscam[video]'

if [ "$role" = head ]; then
    if [ ! -f site/site.yaml ]; then
        crosscam init site
        cp deploy/site.yaml site/site.yaml
    fi
    crosscam node settings deploy/site.yaml --site site
    if [ "$RAY_USE_TLS" = 1 ]; then certify; fi
fi
