# Your own machines as a cluster. Fill in the addresses and the user, then from the checkout's root:
#   unletter ray up deploy/ray/cluster.yaml
#   unletter ray submit deploy/ray/cluster.yaml deploy/ray/train.py -- /shared/posters -o /shared/run
# Each machine needs SSH, rsync, Python 3.14 with venv, and fonts. Ray needs the same release of
# Python and of itself on all of them, so both are named below.
cluster_name: unletter
provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11]
auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/id_ed25519

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token  # `unletter ray up` generates it
  ~/unletter/src: src
  ~/unletter/services: services
  ~/unletter/pyproject.toml: pyproject.toml
  ~/unletter/README.md: README.md
  ~/unletter/LICENSE: LICENSE
rsync_exclude: [__pycache__]
setup_commands:
  - >-
    command -v unletter && ! test -d ~/unletter/venv || {
    python3.14 -m venv ~/unletter/venv &&
    ~/unletter/venv/bin/pip install -q "$HOME/unletter[train]" ray==2.61.0 &&
    { grep -qs unletter/venv ~/.bashrc || echo 'PATH=~/unletter/venv/bin:$PATH' >>~/.bashrc; }; }
head_start_ray_commands:
  - unletter ray stop
  - unletter ray start --head --port=6379 --autoscaling-config=$HOME/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - unletter ray stop
  - unletter ray start --address=$RAY_HEAD_IP:6379
