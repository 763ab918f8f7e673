# Settings for a pole built with NO_SENSOR=1: give this to `irispole provision --config`.
sensor:
  test_pattern: true
