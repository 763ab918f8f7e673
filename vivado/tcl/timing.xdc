# The sensor's constraints that do not depend on the carrier. carrier.xdc has the pins and creates lane_clock.

# Each clock is found at a primitive's pin. Synthesis may rename or dissolve a module's own pins.
set core_clock [get_clocks -of_objects [get_pins -hierarchical -filter {NAME =~ */timer/now_reg*/C}]]
set byte_clock [get_clocks -of_objects [get_pins -hierarchical -filter {NAME =~ */phy/byte_buffer/O}]]

# Everything that crosses is synchronised or Gray-coded, or is data that such a signal guards.
# Bounding the delay below either period, instead of ignoring the paths, keeps those in order.
set_max_delay -datapath_only 5.0 -from $byte_clock -to $core_clock
set_max_delay -datapath_only 5.0 -from $core_clock -to $byte_clock

# ISERDESE3 needs its two clocks to arrive together.
set_property CLOCK_DELAY_GROUP lane_clocks \
    [get_nets -of_objects [get_pins -hierarchical -filter {NAME =~ */phy/*_buffer/O}]]

# Training places the sampling point of each lane.
set_false_path -from [get_ports {lane_p[*] lane_n[*]}]

# These change at most once in four cycles, and the input is synchronised.
set_false_path -from [get_ports spi_miso]
set_false_path -to [get_ports {spi_sclk spi_mosi spi_cs_n sensor_reset_n trigger strobe}]

# Only once the chip is programmed. Before that, the carrier's own resistor keeps the LED dark.
set_property PULLTYPE PULLDOWN [get_ports {strobe trigger sensor_reset_n}]
