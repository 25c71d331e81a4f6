# The site that `ray up` serves. Edits made on the head, as in the console, are kept.
# docs/site.md has every setting.
name: my site
zone: UTC
retention: 30 days
backbone: "0277"

server:
  host: 127.0.0.1
  port: 8000
  replicas: 2

# `node` is the machine that holds the camera's gallery, as ray_cluster.yaml names it.
cameras:
  gate:
    node: 192.0.2.11
    # source: {url: "rtsp://user:password@192.0.2.101/stream"}
  lobby:
    node: 192.0.2.12
