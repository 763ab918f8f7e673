# For `irispole live --config camera.yaml`; docs/cameras.md explains it.
sensor:
  camera: genicam
  device: 192.0.2.20
  frame_rate_fps: 47
  exposure_us: 1000
  # Pulses the light during each exposure. The names of the lines differ between makers.
  features:
    LineSelector: Line1
    LineSource: ExposureActive
pole:
  run_folder: run
  data_folder: data
