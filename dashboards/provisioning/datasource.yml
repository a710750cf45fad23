# For /etc/grafana/provisioning/datasources/, unless Grafana already knows your Prometheus.
apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      timeInterval: 15s  # your scrape interval: rates are empty if this is too short
