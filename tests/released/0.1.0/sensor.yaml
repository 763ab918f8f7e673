# A sensor description. EVERY VALUE HERE IS ASSUMED: the EMERALD 16M's protocol is not public, and
# these were made up for the benches. Copy this file, fill it in from the datasheet, and then set
# `assumed` to false. Until then `make bitstream` refuses it. docs/fabric.md explains each key.
format: 1
assumed: true

# Built into the bitstream.
link:
  lane_rate_mbps: 600
  msb_first: true
  training: 0x3A6
  frame_start: 0x2AA
  line_start: 0x0AA
  line_end: 0x12A
  frame_end: 0x32A
  # For each lane, which of 16 neighbouring pixels it carries.
  lane_order: [0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15]
  # Lanes whose pair is swapped on the carrier.
  inverted_lanes: [5]

# The rest is read each time the sensor is started.
spi:
  clock_hz: 1000000
  mode: 0
  # A transfer is `flag | address << address_shift | value`, most significant bit first.
  word_bits: 24
  value_bits: 16
  address_shift: 16
  write_flag: 0x800000
  read_flag: 0

# After the reset pin is released. The sensor must end up idle, waiting for triggers.
startup:
  - {wait_ms: 1}
  - {expect: 0x00, value: 0x1234}
  - {write: 0x02, value: 0x0001}

# The register gets `offset + scale * setting`. Leave out `exposure_us` if the trigger's width sets it.
controls:
  exposure_us: {address: 0x10, scale: 0.2, offset: 0, max: 0xFFFF}
  gain: {address: 0x11, scale: 16, offset: -16, max: 0xFF}
