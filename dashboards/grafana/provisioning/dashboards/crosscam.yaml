apiVersion: 1
providers:
  - name: crosscam
    folder: crosscam
    type: file
    options:
      path: $CROSSCAM_DASHBOARDS
