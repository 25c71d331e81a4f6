# A head and edge nodes on your own Linux machines. docs/deploy.md is the guide.
#
# Fill in the addresses, the user and the key, list your cameras in deploy/site.yaml, and from
# this folder run:
#
#   ray up ray_cluster.yaml                   install crosscam, start Ray, serve the site
#   ray attach ray_cluster.yaml -p 8000       tunnel the site to http://127.0.0.1:8000
#   ray down ray_cluster.yaml                 stop every node; the data stays
cluster_name: crosscam

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

# The same user, with the same home folder, on every machine. The head gets a copy of the key in
# order to reach the others, so make one for this cluster alone.
auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/crosscam

# Nothing below needs changing. TLS and pip's settings are in deploy/env.sh.

auth_mode: token

# Named one by one, because Ray reads every file under a mount, excluded or not.
file_mounts:
  ~/crosscam/deploy: deploy
  ~/crosscam/source/actors: actors
  ~/crosscam/source/cluster: cluster
  ~/crosscam/source/crosscam: crosscam
  ~/crosscam/source/dashboards: dashboards
  ~/crosscam/source/serve_app: serve_app
  ~/crosscam/source/pyproject.toml: pyproject.toml
  ~/crosscam/source/constraints.txt: constraints.txt
  ~/crosscam/source/README.md: README.md
  ~/crosscam/source/LICENSE: LICENSE
rsync_exclude: [__pycache__]

# The head collects every package, so edge nodes need no internet.
cluster_synced_files: [~/crosscam/wheels]

head_setup_commands:
  - bash ~/crosscam/deploy/install.sh head
worker_setup_commands:
  - bash ~/crosscam/deploy/install.sh edge

head_start_ray_commands:
  - crosscam node stop
  - >-
    crosscam node start --site ~/crosscam/site --
    ray start --head --port=6379 --node-ip-address="$(node_address)" --include-dashboard=false
    --autoscaling-config="$HOME/ray_bootstrap_config.yaml" --disable-usage-stats
worker_start_ray_commands:
  - >-
    crosscam node start --
    ray start --address="$RAY_HEAD_IP:6379" --node-ip-address="$(node_address)"
