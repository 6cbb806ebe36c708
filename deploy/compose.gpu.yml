# docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up
services:
  trainer:
    environment:
      UNLETTER_DEVICE: cuda  # or without a usable GPU it would go on, slowly
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
  synth_worker:
    deploy:
      replicas: 6
