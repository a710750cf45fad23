# For /etc/grafana/provisioning/dashboards/. Copy ../grafana/*.json to `path`.
apiVersion: 1
providers:
  - name: wavegauge
    folder: wavegauge
    type: file
    options:
      path: /var/lib/grafana/dashboards/wavegauge
