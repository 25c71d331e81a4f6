# docs/runbook.md says what to do about each alert.
groups:
  - name: crosscam
    rules:
      - alert: SiteDown
        expr: up{job="crosscam"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The site does not answer Prometheus.

      - alert: CameraDown
        expr: max by (camera, node) (crosscam_camera_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} on {{ $labels.node }} does not answer.

      # An empty corridor is no fault, so silence counts only against the same hour a week ago.
      - alert: IngestStalled
        expr: |
          max by (camera) (crosscam_camera_recording) == 0
          or
          (
            sum by (camera) (increase(crosscam_camera_ingested_total[1h])) == 0
            and
            sum by (camera) (increase(crosscam_camera_ingested_total[1h] offset 1w)) > 50
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} has stopped storing sightings.

      - alert: SlowRounds
        expr: histogram_quantile(0.95, sum by (le) (rate(crosscam_round_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One round in twenty takes over a second.

      - alert: DiskFilling
        expr: |
          max by (node) (
            crosscam_node_disk_free_bytes / crosscam_node_disk_size_bytes < 0.1
            or
            predict_linear(crosscam_node_disk_free_bytes[6h], 24 * 3600) < 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.node }} is over 90% full, or will be full in a day.

      - alert: ClockStepped
        expr: max by (subject) (crosscam_condition{kind="clock_stepped"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The clock of {{ $labels.subject }} was stepped.

      - alert: ExpiryHeld
        expr: max by (subject) (crosscam_condition{kind="expiry_held"}) == 1
        labels: {severity: critical}
        annotations:
          summary: By its clock, {{ $labels.subject }} was off for over a day, and expiry is held.

      - alert: FileDamaged
        expr: max by (subject) (crosscam_condition{kind="damaged"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The gallery or store of {{ $labels.subject }} is damaged.

      - alert: StoreReset
        expr: max by (subject) (crosscam_condition{kind="store_reset"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The store of {{ $labels.subject }} was damaged, and has started empty.

      - alert: SettingsRefused
        expr: max by (subject) (crosscam_condition{kind="settings_refused"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The site has refused an edit to {{ $labels.subject }}.

      - alert: FilesSetAside
        expr: max by (subject) (crosscam_condition{kind="files_set_aside"}) == 1
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.subject }} cannot read some files in its folder.

      - alert: ReserveInUse
        expr: max by (subject) (crosscam_condition{kind="reserve_low"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The disk of {{ $labels.subject }} is full, and the site is using up its reserve.

      - alert: StreamNoPicture
        expr: max by (subject) (crosscam_condition{kind="stream_no_picture"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The stream of {{ $labels.subject }} gives no picture.

      - alert: StreamFrozen
        expr: max by (subject) (crosscam_condition{kind="stream_frozen"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The picture of {{ $labels.subject }} is frozen.

      - alert: StreamBlack
        expr: max by (subject) (crosscam_condition{kind="stream_black"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The picture of {{ $labels.subject }} is black.

      - alert: StreamBehind
        expr: max by (subject) (crosscam_condition{kind="stream_behind"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The node of {{ $labels.subject }} cannot keep up with its stream.

      - alert: SpoolFull
        expr: max by (subject) (crosscam_condition{kind="spool_full"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The spool of {{ $labels.subject }} was full, and its recording has a gap.

      - alert: ClipsDropped
        expr: max by (subject) (crosscam_condition{kind="clips_dropped"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.subject }} is short of room, and it is losing clips.

      - alert: RecorderDown
        expr: max by (subject) (crosscam_condition{kind="recorder_down"}) == 1
        labels: {severity: critical}
        annotations:
          summary: Nothing records the stream of {{ $labels.subject }}.

      - alert: FollowPaused
        expr: max by (subject) (crosscam_condition{kind="follow_paused"}) == 1
        labels: {severity: critical}
        annotations:
          summary: A follow is paused, and raises no alerts.

      - alert: WebhookFailing
        expr: max by (subject) (crosscam_condition{kind="webhook_failing"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The webhook is not taking the site's alerts.
