# Paths are relative to this file. `token` holds the token of a user with the role `metrics`.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: crosscam
    authorization:
      credentials_file: token
    static_configs:
      - targets: ["127.0.0.1:8000"]
