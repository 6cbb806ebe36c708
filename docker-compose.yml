# docker compose up                                  trains on the built-in samples
# UNLETTER_IMAGES=~/posters docker compose up        trains on your images
# docs/deployment.md has the rest.
name: unletter

x-ray-secret: &ray-secret ray-secret:/secrets/ray
x-runs: &runs
  type: bind
  source: ${UNLETTER_RUNS:-./runs}
  target: /runs
  bind: {create_host_path: false}  # Docker would create it for root
x-images: &images
  type: bind
  source: ${UNLETTER_IMAGES:-${UNLETTER_RUNS:-./runs}}
  target: /images
  read_only: true
  bind: {create_host_path: false}

x-node: &node
  image: unletter:${UNLETTER_PRESET:-default}
  pull_policy: never
  # service.sh starts as root only to become the owner of the results folder.
  user: "0"
  cap_drop: [ALL]
  cap_add: [SETUID, SETGID, KILL]
  security_opt: ["no-new-privileges:true"]
  entrypoint: [/opt/deploy/service.sh]
  init: true
  restart: unless-stopped
  shm_size: 2gb
  networks: [cluster]
  volumes: [*ray-secret, *runs, *images]
  depends_on:
    head: {condition: service_healthy}
  healthcheck: &listening
    test: [CMD, bash, -c, ": </dev/tcp/$$(hostname)/6380"]
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  head:
    <<: *node
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        PRESET: ${UNLETTER_PRESET:-default}
    command: [head]
    volumes: [*ray-secret, *runs, "grafana-secret:/secrets/grafana"]
    depends_on: {}

  synth_worker:
    <<: *node
    command: [synth_worker]

  policy:
    <<: *node
    command: [policy]
    volumes: [*ray-secret, *runs]

  trainer:
    <<: *node
    command: [trainer]
    restart: on-failure:20
    stop_grace_period: 2m
    environment:
      UNLETTER_IMAGES: ${UNLETTER_IMAGES:-}
      UNLETTER_PRESET: ${UNLETTER_PRESET:-default}
      UNLETTER_MINUTES: ${UNLETTER_MINUTES:-}
    volumes: [*ray-secret, *runs, *images, "./deploy/train.toml:/etc/unletter/train.toml:ro"]
    healthcheck:
      <<: *listening
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9400"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
    restart: unless-stopped
    networks: [cluster, published]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *listening
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    networks: [published]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_SECURITY_SECRET_KEY__FILE: /secrets/grafana/key
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/training.json
      # Each of these would call out.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secret:/secrets/grafana:ro
      - grafana:/var/lib/grafana
    depends_on:
      head: {condition: service_healthy}  # it writes the password
    healthcheck:
      <<: *listening
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

networks:
  cluster: {internal: true}  # no route to the outside
  published: {}

volumes:
  ray-secret: {}
  grafana-secret: {}
  prometheus: {}
  grafana: {}
