apiVersion: 1
datasources:
  - name: crosscam
    uid: crosscam-prometheus
    type: prometheus
    access: proxy
    url: $CROSSCAM_PROMETHEUS_URL
    jsonData:
      timeInterval: 10s # The scrape interval, from which Grafana derives $__rate_interval.
