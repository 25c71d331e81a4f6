# The environment of every node. `ray up` copies this file, and each node's ~/.bashrc reads it.

# 1 encrypts the traffic between nodes, with a certificate that the head makes.
export RAY_USE_TLS=1

# The Python that the nodes use: 3.11 or later, the same minor version on all.
export CROSSCAM_PYTHON=python3

# Where the head finds packages. Any of pip's variables works here. On Linux, PyPI's torch brings
# gigabytes of CUDA libraries; the next line takes the build for CPUs instead.
# export PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu

# Nothing below needs changing.

export PATH="$HOME/crosscam/venv/bin:$PATH"
export CROSSCAM_SITE="$HOME/crosscam/site"
export RAY_TMPDIR="$HOME/crosscam"
export RAY_AUTH_MODE=token
export RAY_TLS_CA_CERT="$HOME/crosscam/deploy/tls/ca.pem"
export RAY_TLS_SERVER_CERT="$HOME/crosscam/deploy/tls/node.pem"
export RAY_TLS_SERVER_KEY="$HOME/crosscam/deploy/tls/node.key"

# The address at which `ray up` reached this machine, and so the one that site.yaml uses for it.
node_address() {
    echo "$SSH_CONNECTION" | cut -d ' ' -f 3
}

# All that `ray down` does is run `ray stop` on the head. Make that stop every node, for good.
ray() {
    if [ "$1" = stop ]; then crosscam node stop; fi
    command ray "$@"
}
