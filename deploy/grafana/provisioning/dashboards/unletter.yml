apiVersion: 1
providers:
  - name: unletter
    type: file
    options: {path: /etc/grafana/dashboards}
