`include "registers.vh"
`include "sensor_link.vh"

// All of our logic, as one cell of the block design.
//
//   receiver ---------+                                +-> burst_writer (frames)
//                     +-> token_buffer -> frame_ring --+
//   pattern_generator +                                +-> resizer -> burst_writer (thumbnails)
//
// The parameters let benches run small and fast; a build uses the defaults. Both sides of a frame
// are multiples of 16, and its thumbnail is a whole number of bursts.
module grabber #(
    parameter WIDTH        = 4096,
    parameter HEIGHT       = 4096,
    parameter CLOCK_HZ     = 150000000,
    parameter BUFFER_BEATS = 2048,
    parameter BURST_BEATS  = 16,
    parameter WATCH_CYCLES = 256
) (
    (* X_INTERFACE_INFO = "xilinx.com:signal:clock:1.0 aclk CLK" *)
    (* X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF s_axi:m_axi_frame:m_axi_thumb, ASSOCIATED_RESET aresetn" *)
    input  wire aclk,
    input  wire aresetn,
    input  wire aclk_locked,  // low when aclk may have stopped
    (* X_INTERFACE_INFO = "xilinx.com:signal:interrupt:1.0 irq INTERRUPT" *)
    (* X_INTERFACE_PARAMETER = "SENSITIVITY LEVEL_HIGH" *)
    output wire irq,

    // Vivado infers the three AXI interfaces from these names.
    input  wire [  7:0] s_axi_awaddr,
    input  wire         s_axi_awvalid,
    output wire         s_axi_awready,
    input  wire [ 31:0] s_axi_wdata,
    input  wire [  3:0] s_axi_wstrb,
    input  wire         s_axi_wvalid,
    output wire         s_axi_wready,
    output wire [  1:0] s_axi_bresp,
    output wire         s_axi_bvalid,
    input  wire         s_axi_bready,
    input  wire [  7:0] s_axi_araddr,
    input  wire         s_axi_arvalid,
    output wire         s_axi_arready,
    output wire [ 31:0] s_axi_rdata,
    output wire [  1:0] s_axi_rresp,
    output wire         s_axi_rvalid,
    input  wire         s_axi_rready,

    output wire [  0:0] m_axi_frame_awid,
    output wire [ 31:0] m_axi_frame_awaddr,
    output wire [  7:0] m_axi_frame_awlen,
    output wire [  2:0] m_axi_frame_awsize,
    output wire [  1:0] m_axi_frame_awburst,
    output wire [  3:0] m_axi_frame_awcache,
    output wire [  2:0] m_axi_frame_awprot,
    output wire         m_axi_frame_awvalid,
    input  wire         m_axi_frame_awready,
    output wire [127:0] m_axi_frame_wdata,
    output wire [ 15:0] m_axi_frame_wstrb,
    output wire         m_axi_frame_wlast,
    output wire         m_axi_frame_wvalid,
    input  wire         m_axi_frame_wready,
    input  wire [  0:0] m_axi_frame_bid,
    input  wire [  1:0] m_axi_frame_bresp,
    input  wire         m_axi_frame_bvalid,
    output wire         m_axi_frame_bready,

    output wire [  0:0] m_axi_thumb_awid,
    output wire [ 31:0] m_axi_thumb_awaddr,
    output wire [  7:0] m_axi_thumb_awlen,
    output wire [  2:0] m_axi_thumb_awsize,
    output wire [  1:0] m_axi_thumb_awburst,
    output wire [  3:0] m_axi_thumb_awcache,
    output wire [  2:0] m_axi_thumb_awprot,
    output wire         m_axi_thumb_awvalid,
    input  wire         m_axi_thumb_awready,
    output wire [127:0] m_axi_thumb_wdata,
    output wire [ 15:0] m_axi_thumb_wstrb,
    output wire         m_axi_thumb_wlast,
    output wire         m_axi_thumb_wvalid,
    input  wire         m_axi_thumb_wready,
    input  wire [  0:0] m_axi_thumb_bid,
    input  wire [  1:0] m_axi_thumb_bresp,
    input  wire         m_axi_thumb_bvalid,
    output wire         m_axi_thumb_bready,

    // The carrier's pins.
    input  wire        lane_clock_p,
    input  wire        lane_clock_n,
    input  wire [15:0] lane_p,
    input  wire [15:0] lane_n,
    output wire        sensor_reset_n,
    output wire        trigger,
    output wire        strobe,
    output wire        spi_sclk,
    output wire        spi_mosi,
    output wire        spi_cs_n,
    input  wire        spi_miso
);
  wire clk = aclk, rst = !aresetn;

  wire unused = &{s_axi_wstrb, m_axi_frame_bid, m_axi_thumb_bid};
  assign s_axi_bresp = 0;
  assign s_axi_rresp = 0;

  // Registers.
  wire [`CONTROL_BITS-1:0] control;
  wire [`STATUS_BITS-1:0] status;
  wire [`SPI_MODE_BITS-1:0] spi_mode;
  wire [`PERIOD_CYCLES_BITS-1:0] period_cycles;
  wire [`PERIOD_CYCLES_BITS-1:0] trigger_on_cycle, trigger_off_cycle, strobe_on_cycle, strobe_off_cycle;
  wire [`RING_SLOTS-1:0] ring_give;
  wire [95:0] frame_stamp;
  wire [31:0] ring_address, frame_damaged, spi_received;
  wire [15:0] lanes_trained, spi_half_cycles;
  wire [8:0] lane_eye_taps, lane_delay_taps;
  wire [5:0] spi_bits;
  wire [3:0] lane_select;
  wire [2:0] frame_slot;
  wire ring_reclaim, frame_next, strobe_feed, spi_send;
  wire delivered, no_buffer, overflow, bus_error, lost_sync, lost_lock, interrupted, strobe_limited;

  register_file #(.WIDTH(WIDTH), .HEIGHT(HEIGHT), .CLOCK_HZ(CLOCK_HZ)) registers (
      .clk(clk), .rst(rst),
      .awaddr(s_axi_awaddr), .awvalid(s_axi_awvalid), .awready(s_axi_awready), .wdata(s_axi_wdata),
      .wvalid(s_axi_wvalid), .wready(s_axi_wready), .bvalid(s_axi_bvalid), .bready(s_axi_bready),
      .araddr(s_axi_araddr), .arvalid(s_axi_arvalid), .arready(s_axi_arready), .rdata(s_axi_rdata),
      .rvalid(s_axi_rvalid), .rready(s_axi_rready),
      .control(control), .status(status),
      .lanes_trained(lanes_trained), .lane_select(lane_select),
      .lane_eye_taps(lane_eye_taps), .lane_delay_taps(lane_delay_taps),
      .ring_address(ring_address), .ring_give(ring_give), .ring_reclaim(ring_reclaim),
      .frame_next(frame_next), .frame_slot(frame_slot),
      .frame_sequence(frame_stamp[95:64]), .frame_time(frame_stamp[63:0]), .frame_damaged(frame_damaged),
      .period_cycles(period_cycles), .trigger_on_cycle(trigger_on_cycle), .trigger_off_cycle(trigger_off_cycle),
      .strobe_on_cycle(strobe_on_cycle), .strobe_off_cycle(strobe_off_cycle), .strobe_feed(strobe_feed),
      .spi_mode(spi_mode), .spi_half_cycles(spi_half_cycles), .spi_bits(spi_bits),
      .spi_send(spi_send), .spi_received(spi_received),
      .delivered(delivered), .no_buffer(no_buffer), .overflow(overflow), .bus_error(bus_error),
      .lost_sync(lost_sync), .lost_lock(lost_lock), .interrupted(interrupted), .strobe_limited(strobe_limited)
  );

  wire run = control[`CONTROL_RUN] && !rst;
  assign irq = status[`STATUS_FRAME_READY];

  reg use_pattern = 0;  // fixed while running, so that no frame mixes two sources
  always @(posedge clk) if (!run) use_pattern <= control[`CONTROL_TEST_PATTERN];

  // Sensor control, trigger and light.
  wire tick, light;
  wire [31:0] period_index;
  wire [63:0] period_time;

  assign sensor_reset_n = control[`CONTROL_SENSOR_ON];

  spi_master spi (
      .clk(clk), .rst(rst), .cpol(spi_mode[`SPI_MODE_CPOL]), .cpha(spi_mode[`SPI_MODE_CPHA]),
      .half_cycles(spi_half_cycles), .bits(spi_bits),
      .send(spi_send), .data(s_axi_wdata), .shifter(spi_received), .busy(status[`STATUS_SPI_BUSY]),
      .sclk(spi_sclk), .mosi(spi_mosi), .cs_n(spi_cs_n), .miso(spi_miso)
  );

  // With no triggers the sensor falls idle, which is what training needs.
  exposure_timer timer (
      .clk(clk), .run(run), .sensor_ready(status[`STATUS_LINK_LOCKED] && !use_pattern),
      .period_cycles(period_cycles), .trigger_on_cycle(trigger_on_cycle), .trigger_off_cycle(trigger_off_cycle),
      .strobe_on_cycle(strobe_on_cycle), .strobe_off_cycle(strobe_off_cycle),
      .tick(tick), .period_index(period_index), .period_time(period_time), .trigger(trigger), .light(light)
  );

  strobe_guard #(.CLOCK_HZ(CLOCK_HZ)) guard (
      .clk(clk), .rst(rst), .clock_good(aclk_locked),
      .feed(strobe_feed), .request(light), .led(strobe), .limited(strobe_limited)
  );

  // The two sources.
  wire sensor_valid, pattern_valid, half_empty;
  wire [1:0] sensor_kind, pattern_kind;
  wire [127:0] sensor_pixels, pattern_pixels;

`ifdef NO_SENSOR  // the receiver's input buffers would need pins
  wire unused_link = &{lane_clock_p, lane_clock_n, lane_p, lane_n, lane_select, control, WATCH_CYCLES[0]};
  assign {sensor_valid, sensor_kind, sensor_pixels, lost_lock, lanes_trained, lane_eye_taps, lane_delay_taps} = 0;
  assign {status[`STATUS_LINK_CLOCK], status[`STATUS_LINK_LOCKED]} = 0;
`else
  receiver #(.WIDTH(WIDTH), .HEIGHT(HEIGHT), .WATCH_CYCLES(WATCH_CYCLES)) link (
      .clock_p(lane_clock_p), .clock_n(lane_clock_n), .lane_p(lane_p), .lane_n(lane_n),
      .clk(clk), .enable(control[`CONTROL_LINK_ON]),
      .token_valid(sensor_valid), .token_kind(sensor_kind), .token_pixels(sensor_pixels),
      .clock_running(status[`STATUS_LINK_CLOCK]), .locked(status[`STATUS_LINK_LOCKED]), .lost_lock(lost_lock),
      .lanes_trained(lanes_trained), .lane_select(lane_select),
      .lane_eye_taps(lane_eye_taps), .lane_delay_taps(lane_delay_taps)
  );
`endif

  pattern_generator #(.WIDTH(WIDTH), .HEIGHT(HEIGHT)) pattern (
      .clk(clk), .enable(run && use_pattern), .start(tick), .seed(period_index[7:0]), .ready(half_empty),
      .token_valid(pattern_valid), .token_kind(pattern_kind), .token_pixels(pattern_pixels)
  );

  // To memory.
  wire token_valid, token_pop, start, pixels_valid, thumbnail_valid, resizer_busy;
  wire [1:0] token_kind, writer_room, writer_idle, writer_failed;
  wire [31:0] frame_address, thumbnail_address;
  wire [127:0] token_data, thumbnail_pixels;

  token_buffer #(.DEPTH(BUFFER_BEATS)) buffer (
      .clk(clk), .run(run), .exposed(tick), .stamp({period_index, period_time}),
      .in_valid(use_pattern ? pattern_valid : sensor_valid),
      .in_kind(use_pattern ? pattern_kind : sensor_kind),
      .in_pixels(use_pattern ? pattern_pixels : sensor_pixels),
      .pop(token_pop), .out_valid(token_valid), .out_kind(token_kind), .out_data(token_data),
      .half_empty(half_empty), .overflow(overflow), .lost_sync(lost_sync)
  );

  frame_ring #(.WIDTH(WIDTH), .HEIGHT(HEIGHT)) ring (
      .clk(clk), .rst(rst), .run(run), .ring_address(ring_address), .give(ring_give), .reclaim(ring_reclaim),
      .token_valid(token_valid), .token_kind(token_kind), .token_stamp(token_data[95:0]), .token_pop(token_pop),
      .start(start), .frame_address(frame_address), .thumbnail_address(thumbnail_address),
      .pixels_valid(pixels_valid), .writers_room(&writer_room),
      .writers_idle(&writer_idle && !resizer_busy), .writers_failed(|writer_failed),
      .frame_ready(status[`STATUS_FRAME_READY]), .frame_slot(frame_slot), .frame_stamp(frame_stamp),
      .frame_damaged(frame_damaged), .frame_next(frame_next), .idle(status[`STATUS_IDLE]),
      .delivered(delivered), .no_buffer(no_buffer), .bus_error(bus_error), .interrupted(interrupted)
  );

  resizer #(.WIDTH(WIDTH)) shrink (
      .clk(clk), .start(start), .in_valid(pixels_valid), .in_pixels(token_data),
      .out_valid(thumbnail_valid), .out_pixels(thumbnail_pixels), .busy(resizer_busy)
  );

  burst_writer #(.BURST_BEATS(BURST_BEATS)) frame_writer (
      .clk(clk), .rst(rst), .start(start), .address(frame_address), .push(pixels_valid), .data(token_data),
      .room(writer_room[0]), .idle(writer_idle[0]), .failed(writer_failed[0]),
      .awid(m_axi_frame_awid), .awaddr(m_axi_frame_awaddr), .awlen(m_axi_frame_awlen),
      .awsize(m_axi_frame_awsize), .awburst(m_axi_frame_awburst), .awcache(m_axi_frame_awcache),
      .awprot(m_axi_frame_awprot), .awvalid(m_axi_frame_awvalid), .awready(m_axi_frame_awready),
      .wdata(m_axi_frame_wdata), .wstrb(m_axi_frame_wstrb), .wlast(m_axi_frame_wlast),
      .wvalid(m_axi_frame_wvalid), .wready(m_axi_frame_wready), .bresp(m_axi_frame_bresp),
      .bvalid(m_axi_frame_bvalid), .bready(m_axi_frame_bready)
  );

  burst_writer #(.BURST_BEATS(BURST_BEATS)) thumbnail_writer (
      .clk(clk), .rst(rst), .start(start), .address(thumbnail_address),
      .push(thumbnail_valid), .data(thumbnail_pixels),
      .room(writer_room[1]), .idle(writer_idle[1]), .failed(writer_failed[1]),
      .awid(m_axi_thumb_awid), .awaddr(m_axi_thumb_awaddr), .awlen(m_axi_thumb_awlen),
      .awsize(m_axi_thumb_awsize), .awburst(m_axi_thumb_awburst), .awcache(m_axi_thumb_awcache),
      .awprot(m_axi_thumb_awprot), .awvalid(m_axi_thumb_awvalid), .awready(m_axi_thumb_awready),
      .wdata(m_axi_thumb_wdata), .wstrb(m_axi_thumb_wstrb), .wlast(m_axi_thumb_wlast),
      .wvalid(m_axi_thumb_wvalid), .wready(m_axi_thumb_wready), .bresp(m_axi_thumb_bresp),
      .bvalid(m_axi_thumb_bvalid), .bready(m_axi_thumb_bready)
  );
endmodule
