# For `promtool test rules`. Each alert has a series that must fire and one that must not.
rule_files: [../../dashboards/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="crosscam"}', values: 1 0 1 1 0x10}
      - {series: 'crosscam_camera_up{camera="Tor Süd", node="edge"}', values: 1 1 0x10}
      - {series: 'crosscam_camera_up{camera="restarted", node="edge"}', values: 1 1 1 1 0 1x10}
      - {series: 'crosscam_camera_recording{camera="unplugged"}', values: 1 0x10}
      - {series: 'crosscam_camera_recording{camera="reconnected"}', values: 1 0 0 1x10}
    alert_rule_test:
      - {alertname: SiteDown, eval_time: 3m}
      - alertname: SiteDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: crosscam}
            exp_annotations: {summary: The site does not answer Prometheus.}
      - alertname: CameraDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, camera: Tor Süd, node: edge}
            exp_annotations: {summary: Camera Tor Süd on edge does not answer.}
      - alertname: IngestStalled
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, camera: unplugged}
            exp_annotations: {summary: Camera unplugged has stopped storing sightings.}

  - interval: 10m
    input_series:
      - {series: 'crosscam_camera_ingested_total{camera="stalled"}', values: 0+100x1008 100800x20}
      - {series: 'crosscam_camera_ingested_total{camera="busy"}', values: 0+100x1030}
      - {series: 'crosscam_camera_ingested_total{camera="always quiet"}', values: 0x1030}
    alert_rule_test:
      - alertname: IngestStalled
        eval_time: 170h
        exp_alerts:
          - exp_labels: {severity: warning, camera: stalled}
            exp_annotations: {summary: Camera stalled has stopped storing sightings.}

  - interval: 1m
    input_series:
      - {series: 'crosscam_round_seconds_bucket{le="1.0"}', values: 0+100x20 2050+50x20}
      - {series: 'crosscam_round_seconds_bucket{le="2.0"}', values: 0+100x41}
      - {series: 'crosscam_round_seconds_bucket{le="+Inf"}', values: 0+100x41}
    alert_rule_test:
      - {alertname: SlowRounds, eval_time: 20m}
      - alertname: SlowRounds
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: One round in twenty takes over a second.}

  - interval: 1m
    input_series:
      - {series: 'crosscam_node_disk_free_bytes{node="full"}', values: 500x60}
      - {series: 'crosscam_node_disk_free_bytes{node="filling"}', values: 9000-10x60}
      - {series: 'crosscam_node_disk_free_bytes{node="roomy"}', values: 9000-1x60}
      - {series: 'crosscam_node_disk_size_bytes{node="full"}', values: 10000x60}
      - {series: 'crosscam_node_disk_size_bytes{node="filling"}', values: 10000x60}
      - {series: 'crosscam_node_disk_size_bytes{node="roomy"}', values: 10000x60}
    alert_rule_test:
      - alertname: DiskFilling
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, node: full}
            exp_annotations:
              summary: The disk of full is over 90% full, or will be full in a day.
          - exp_labels: {severity: warning, node: filling}
            exp_annotations:
              summary: The disk of filling is over 90% full, or will be full in a day.

  - interval: 1m
    input_series:
      - {series: 'crosscam_condition{kind="clock_stepped", subject="x0"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="expiry_held", subject="x1"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="damaged", subject="x2"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="store_reset", subject="x3"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="settings_refused", subject="x4"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="files_set_aside", subject="x5"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="reserve_low", subject="x6"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="spool_full", subject="x7"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="recorder_down", subject="x8"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="clips_dropped", subject="c1"}', values: 1 1 stale}
    alert_rule_test:
      - {alertname: FilesSetAside, eval_time: 3m}
      - alertname: FilesSetAside
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, subject: x5}
            exp_annotations:
              summary: Camera x5 cannot read some files in its folder.
      - {alertname: ReserveInUse, eval_time: 3m}
      - alertname: ReserveInUse
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: x6}
            exp_annotations:
              summary: The disk of x6 is full, and the site is using up its reserve.
      - {alertname: ClockStepped, eval_time: 3m}
      - alertname: ClockStepped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, subject: x0}
            exp_annotations:
              summary: The clock of x0 was stepped.
      - {alertname: ExpiryHeld, eval_time: 3m}
      - alertname: ExpiryHeld
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: x1}
            exp_annotations:
              summary: By its clock, x1 was off for over a day, and expiry is held.
      - {alertname: FileDamaged, eval_time: 3m}
      - alertname: FileDamaged
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: x2}
            exp_annotations:
              summary: The gallery or store of x2 is damaged.
      - {alertname: StoreReset, eval_time: 3m}
      - alertname: StoreReset
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, subject: x3}
            exp_annotations:
              summary: The store of x3 was damaged, and has started empty.
      - {alertname: SettingsRefused, eval_time: 3m}
      - alertname: SettingsRefused
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, subject: x4}
            exp_annotations:
              summary: The site has refused an edit to x4.
      - {alertname: SpoolFull, eval_time: 3m}
      - alertname: SpoolFull
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: x7}
            exp_annotations:
              summary: The spool of x7 was full, and its recording has a gap.
      - {alertname: ClipsDropped, eval_time: 3m}
      - alertname: ClipsDropped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, subject: c1}
            exp_annotations:
              summary: The disk of c1 is short of room, and it is losing clips.
      - {alertname: RecorderDown, eval_time: 3m}
      - alertname: RecorderDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: x8}
            exp_annotations:
              summary: Nothing records the stream of x8.

  - interval: 1m
    input_series:
      - {series: 'crosscam_condition{kind="stream_no_picture", subject="gate"}', values: 1 1 1 1 stale}
      - {series: 'crosscam_condition{kind="stream_frozen", subject="gate"}', values: 1 1 1 1 stale}
      - {series: 'crosscam_condition{kind="stream_black", subject="gate"}', values: 1 1 1 1 stale}
      - {series: 'crosscam_condition{kind="stream_behind", subject="gate"}', values: 1 1 1 1 stale}
    alert_rule_test:
      - {alertname: StreamNoPicture, eval_time: 1m}
      - alertname: StreamNoPicture
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, subject: gate}
            exp_annotations:
              summary: The stream of gate gives no picture.
      - {alertname: StreamFrozen, eval_time: 1m}
      - alertname: StreamFrozen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, subject: gate}
            exp_annotations:
              summary: The picture of gate is frozen.
      - {alertname: StreamBlack, eval_time: 1m}
      - alertname: StreamBlack
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, subject: gate}
            exp_annotations:
              summary: The picture of gate is black.
      - {alertname: StreamBehind, eval_time: 1m}
      - alertname: StreamBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, subject: gate}
            exp_annotations:
              summary: The node of gate cannot keep up with its stream.

  - interval: 1m
    input_series:
      - {series: 'crosscam_condition{kind="follow_paused", subject="follows"}', values: 1 1 stale}
      - {series: 'crosscam_condition{kind="webhook_failing", subject="webhook"}', values: 1 1 stale}
    alert_rule_test:
      - alertname: FollowPaused
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: follows}
            exp_annotations:
              summary: A follow is paused, and raises no alerts.
      - {alertname: FollowPaused, eval_time: 3m}
      - alertname: WebhookFailing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, subject: webhook}
            exp_annotations:
              summary: The webhook is not taking the site's alerts.
      - {alertname: WebhookFailing, eval_time: 3m}
