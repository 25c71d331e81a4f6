# Prometheus on 127.0.0.1:9090 and Grafana on 127.0.0.1:3000, for a site on this Linux machine:
#
#   crosscam monitor --site DIR --config-only
#   MONITOR=DIR/monitor MONITOR_USER=$(id -u) docker compose -f dashboards/compose.yaml up
#
# DIR must be an absolute path. The site listens on loopback, so both share the host's network.
name: crosscam

services:
  prometheus:
    image: prom/prometheus:v2.53.4
    network_mode: host
    restart: unless-stopped
    user: ${MONITOR_USER:?the id of the user who owns the token}
    command:
      - --config.file=/monitor/prometheus.yml
      - --storage.tsdb.path=/monitor/prometheus
      - --storage.tsdb.retention.size=2GB
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ${MONITOR:?the folder that crosscam monitor --config-only wrote}:/monitor
    logging: &bounded
      driver: local

  grafana:
    image: grafana/grafana:11.6.0
    network_mode: host
    restart: unless-stopped
    environment:
      CROSSCAM_DASHBOARDS: /crosscam/dashboards
      CROSSCAM_PROMETHEUS_URL: http://127.0.0.1:9090
      GF_PATHS_CONFIG: /crosscam/grafana.ini
      GF_PATHS_PROVISIONING: /crosscam/provisioning
    volumes:
      - ./grafana:/crosscam:ro
      - grafana:/var/lib/grafana
    logging: *bounded

volumes:
  grafana:
