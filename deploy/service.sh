#!/usr/bin/env bash
# What each of unletter's services in docker-compose.yml runs: service.sh SERVICE
set -euo pipefail
service=$1

# Become whoever owns the results folder, so that the results are theirs. Under rootless Docker
# and Docker Desktop the container's root already is that user.
owner=$(stat -c %u /runs) group=$(stat -c %g /runs)
if [[ $EUID == 0 && $owner != 0 ]]; then
    exec setpriv --reuid="$owner" --regid="$group" --clear-groups "$0" "$@"
fi
export USER=unletter HOME=/tmp/home RAY_AUTH_TOKEN_PATH=/secrets/ray/token
mkdir -p "$HOME" && cd "$HOME"
rm -rf /tmp/ray /tmp/ray-home-*  # of the container's last start

node=(unletter ray start --node-ip-address="$(hostname -i | cut -d' ' -f1)"
      --node-manager-port=6380 --object-store-memory=1500000000 --resources="{\"$service\": 1}")

case $service in
head)
    for secret in /secrets/grafana/{password,key}; do
        [[ -s $secret ]] || python -c 'import secrets; print(secrets.token_urlsafe(24))' >"$secret"
    done
    exec "${node[@]}" --head --port=6379 --num-cpus=0 --include-dashboard=false --block ;;
synth_worker | policy)
    exec "${node[@]}" --address=head:6379 --num-cpus=1 --block ;;
trainer)
    images=/images given=${UNLETTER_IMAGES:-samples}
    name=$(basename "${given//\\//}")  # the host may be Windows
    if [[ -z ${UNLETTER_IMAGES:-} ]]; then
        images=/runs/samples
        [[ -f $images/poster-23.png ]] || python -m unletter_synth.material.posters "$images" 24
    fi
    "${node[@]}" --address=head:6379 >/dev/null
    exec unletter train "$images" -o "/runs/$name-$UNLETTER_PRESET" --preset "$UNLETTER_PRESET" \
        ${UNLETTER_MINUTES:+--minutes "$UNLETTER_MINUTES"} \
        ${UNLETTER_DEVICE:+--device "$UNLETTER_DEVICE"} \
        --config /etc/unletter/train.toml --address head:6379 ;;
esac
