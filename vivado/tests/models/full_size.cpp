// The grabber at its real size, compiled by Verilator, with a sensor and a memory around it.
// test_full_size.py loads it as a library and runs the production driver against it. tests/board
// builds it with small frames, and puts it behind the kernel's driver.
#include <cstdint>
#include <cstring>
#include <deque>
#include <random>

#include "Vgrabber.h"

namespace {
constexpr uint64_t BIT_PS = 1666, HALF_CYCLE_PS = 3333, ANSWER_CYCLES = 64;

struct Memory {
  uint8_t *bytes;
  uint32_t address, size, stall_percent;
  uint32_t violations = 0;
  std::minstd_rand random;

  bool willing() { return random() % 100 >= stall_percent; }
};

struct WritePort {
  IData &awaddr;
  CData &awlen, &awvalid, &awready;
  VlWide<4> &wdata;
  CData &wlast, &wvalid, &wready, &bvalid;

  struct Burst { uint32_t offset, beats; };
  std::deque<Burst> bursts;
  std::deque<uint64_t> answers_due;

  void sample(Memory &memory, uint64_t cycle) {
    if (bvalid) answers_due.pop_front();
    if (awvalid && awready) {
      bursts.push_back({awaddr - memory.address, awlen + 1u});
      memory.violations += awaddr % 4096 + 16 * (awlen + 1) > 4096;
    }
    if (wvalid && wready) {
      Burst &burst = bursts.front();
      if (burst.offset < memory.size) std::memcpy(memory.bytes + burst.offset, wdata.data(), 16);
      else memory.violations++;
      burst.offset += 16;
      memory.violations += wlast != (--burst.beats == 0);
      if (burst.beats == 0) {
        bursts.pop_front();
        answers_due.push_back(cycle + ANSWER_CYCLES);
      }
    }
  }

  void drive(Memory &memory, uint64_t cycle) {
    awready = memory.willing();
    wready = (!bursts.empty() || (awvalid && awready)) && memory.willing();
    bvalid = !answers_due.empty() && answers_due.front() <= cycle;
  }
};

#define PORT(p) \
  WritePort { p##_awaddr, p##_awlen, p##_awvalid, p##_awready, p##_wdata, p##_wlast, p##_wvalid, p##_wready, p##_bvalid }

struct Pole {
  Vgrabber top;
  Memory memory;
  WritePort ports[2] = {PORT(top.m_axi_frame), PORT(top.m_axi_thumb)};
  const uint16_t *idle = nullptr, *frame = nullptr;
  uint64_t frame_bits = 0, frame_begins = 0, frame_ends = 0;
  uint64_t cycles = 0, bits = 0, now_ps = 0;
  uint32_t lit_cycles = 0;
  bool triggered = false;

  void send_bit() {
    if (triggered && !top.trigger) {
      frame_begins = (bits / 10 + 1) * 10;
      frame_ends = frame_begins + frame_bits;
    }
    triggered = top.trigger;
    top.lane_p = frame_begins <= bits && bits < frame_ends ? frame[bits - frame_begins] : idle[bits % 10];
    top.lane_n = ~top.lane_p;
    top.lane_clock_n = top.lane_clock_p;
    top.lane_clock_p = !top.lane_clock_p;
    top.eval();
    bits++;
  }

  void half_cycle(bool level) {
    now_ps += HALF_CYCLE_PS;
    while (idle && bits * BIT_PS < now_ps) send_bit();
    top.aclk = level;
    top.eval();
  }

  void cycle() {
    half_cycle(0);
    if (top.aresetn)
      for (auto &port : ports) port.sample(memory, cycles);
    half_cycle(1);
    for (auto &port : ports) port.drive(memory, cycles);
    lit_cycles += top.strobe;
    cycles++;
  }
};

Pole *pole;  // never destroyed at exit, when Verilator's own statics may be gone
}  // namespace

extern "C" {
// With a null `idle` there is no sensor.
void power_up(uint8_t *bytes, uint32_t address, uint32_t size, uint32_t stall_percent, const uint16_t *idle,
              const uint16_t *frame, uint32_t frame_bits) {
  delete pole;
  pole = new Pole();
  pole->memory = {bytes, address, size, stall_percent};
  pole->idle = idle;
  pole->frame = frame;
  pole->frame_bits = frame_bits;
  pole->top.aclk_locked = pole->top.s_axi_bready = pole->top.s_axi_rready = 1;
  for (int i = 0; i < 16; i++) pole->cycle();
  pole->top.aresetn = 1;
}

uint32_t read_register(uint32_t offset) {
  pole->top.s_axi_araddr = offset;
  pole->top.s_axi_arvalid = 1;
  do pole->cycle(); while (!pole->top.s_axi_rvalid);
  pole->top.s_axi_arvalid = 0;
  pole->cycle();
  return pole->top.s_axi_rdata;
}

void write_register(uint32_t offset, uint32_t value) {
  pole->top.s_axi_awaddr = offset;
  pole->top.s_axi_wdata = value;
  pole->top.s_axi_awvalid = pole->top.s_axi_wvalid = 1;
  do pole->cycle(); while (!pole->top.s_axi_bvalid);
  pole->top.s_axi_awvalid = pole->top.s_axi_wvalid = 0;
  pole->cycle();
}

int run(uint32_t cycles, int until_interrupt) {
  while (cycles-- && !(until_interrupt && pole->top.irq)) pole->cycle();
  return pole->top.irq;
}

uint32_t cycles() { return pole->cycles; }
uint32_t lit_cycles() { return pole->lit_cycles; }
uint32_t violations() { return pole->memory.violations; }
}
