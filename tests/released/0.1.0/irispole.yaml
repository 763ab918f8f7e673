version: 1
models:
  detector: ''
  segmenter: ''
  lens: ''
sensor:
  description: ''
  test_pattern: false
  frame_rate_fps: 47.0
  exposure_us: 1000.0
  gain: 1.0
  strobe_us: 1100.0
  strobe_lead_us: 50.0
  timeout_s: 60.0
detect:
  confidence: 0.5
  least_logged_score: 0.2
track:
  longest_gap_s: 0.45
filter:
  enabled: true
  least_focus: 30.0
  least_sharpness: 50.0
  sharpness_constant: 180000.0
  least_variance: 1500.0
ring:
  slots: 500
anatomy:
  least_pupil: 0.12
  most_pupil: 0.82
  most_offset: 0.3
  least_usable: 0.25
passage:
  best_frames: 2
  settle_frames: 4
  longest_wait_frames: 40
output:
  iso_cropped: true
  iso_vga: false
delivery:
  matcher: tcp://matcher.example:7447
  patterns: true
  iso_cropped: false
  iso_vga: false
  spool_mb: 1000.0
pole:
  run_folder: ''
  data_folder: ''
