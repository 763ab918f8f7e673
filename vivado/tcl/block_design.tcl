# The block design: processor, clocks, two DPUs and the grabber, all on one clock but for the DPUs'
# multipliers. Addresses and interrupts are repeated in board/fabric.dtso.

# Segment, address, size.
set register_map {
    grabber/s_axi/reg0 0x80000000 4K
    dpu/S_AXI/reg0 0x8F000000 16M
}

# In the order of pl_ps_irq0, whose bit 0 is the GIC's shared interrupt 89.
set interrupts {dpu/dpu0_interrupt dpu/dpu1_interrupt grabber/irq}

# The processor's slave ports: name, number, and the masters on it. Each wide master has a port to
# itself, which needs no interconnect and keeps the DPUs out of the frames' queue.
set memory_ports {
    HP0_FPD 2 dpu/DPU0_M_AXI_DATA0
    HP1_FPD 3 dpu/DPU0_M_AXI_DATA1
    HP2_FPD 4 dpu/DPU1_M_AXI_DATA0
    HPC0_FPD 0 dpu/DPU1_M_AXI_DATA1
    HP3_FPD 5 grabber/m_axi_frame
    HPC1_FPD 1 grabber/m_axi_thumb
    LPD 6 {dpu/DPU0_M_AXI_INSTR dpu/DPU1_M_AXI_INSTR}
}

# The grabber's ports that go to the carrier: name, direction, width.
set carrier_ports {
    lane_clock_p I 1
    lane_clock_n I 1
    lane_p I 16
    lane_n I 16
    sensor_reset_n O 1
    trigger O 1
    strobe O 1
    spi_sclk O 1
    spi_mosi O 1
    spi_cs_n O 1
    spi_miso I 1
}

proc configure {cell settings} {
    set properties {}
    dict for {name value} $settings {
        lappend properties CONFIG.$name $value
    }
    set_property -dict $properties [get_bd_cells $cell]
}

proc add_ip {cell ip {settings {}}} {
    create_bd_cell -type ip -vlnv xilinx.com:ip:$ip $cell
    if {[llength $settings]} {
        configure $cell $settings
    }
}

proc wire {from args} {
    foreach to $args {
        connect_bd_net [get_bd_pins $from] [get_bd_pins $to]
    }
}

proc bus {master slave} {
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

proc add_processor {} {
    add_ip ps zynq_ultra_ps_e:3.5
    apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} [get_bd_cells ps]
    configure ps {
        PSU__FPGA_PL0_ENABLE 1
        PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL
        PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ 100
        PSU__USE__M_AXI_GP0 0
        PSU__USE__M_AXI_GP1 0
        PSU__USE__M_AXI_GP2 1
        PSU__MAXIGP2__DATA_WIDTH 32
        PSU__USE__IRQ0 1
    }
}

proc add_clocks {clock_mhz} {
    # The DPU needs its two clocks from one source, with matched routing.
    add_ip clocks clk_wiz:6.0 [subst {
        PRIM_SOURCE No_buffer
        RESET_TYPE ACTIVE_LOW
        CLK_OUT1_PORT clk_dsp
        CLKOUT1_REQUESTED_OUT_FREQ [expr {2 * $clock_mhz}]
        CLKOUT1_MATCHED_ROUTING true
        CLKOUT2_USED true
        CLK_OUT2_PORT clk_core
        CLKOUT2_REQUESTED_OUT_FREQ $clock_mhz
        CLKOUT2_MATCHED_ROUTING true
    }]
    wire ps/pl_clk0 clocks/clk_in1
    wire ps/pl_resetn0 clocks/resetn
    foreach domain {core dsp} {
        add_ip reset_$domain proc_sys_reset:5.0
        wire clocks/clk_$domain reset_$domain/slowest_sync_clk
        wire clocks/locked reset_$domain/dcm_locked
        wire ps/pl_resetn0 reset_$domain/ext_reset_in
    }
}

proc add_dpus {settings} {
    add_ip dpu dpuczdx8g:4.1 $settings
    wire clocks/clk_core dpu/s_axi_aclk dpu/m_axi_dpu_aclk
    wire reset_core/peripheral_aresetn dpu/s_axi_aresetn dpu/m_axi_dpu_aresetn
    wire clocks/clk_dsp dpu/dpu_2x_clk
    wire reset_dsp/peripheral_aresetn dpu/dpu_2x_resetn
}

proc add_grabber {clock_mhz} {
    create_bd_cell -type module -reference grabber grabber
    # The strobe's limits are counted in these cycles.
    configure grabber [list CLOCK_HZ [expr {$clock_mhz * 1000000}]]
    wire clocks/clk_core grabber/aclk
    wire clocks/locked grabber/aclk_locked
    wire reset_core/peripheral_aresetn grabber/aresetn
}

proc connect_carrier {} {
    foreach {name direction width} $::carrier_ports {
        set range [expr {$width > 1 ? "-from [expr {$width - 1}] -to 0" : ""}]
        connect_bd_net [create_bd_port -dir $direction {*}$range $name] [get_bd_pins grabber/$name]
    }
}

# With no sensor the design has no pins at all, so it suits any carrier.
proc tie_off_carrier {} {
    foreach {name direction width} $::carrier_ports {
        if {$direction eq "I"} {
            add_ip no_$name xlconstant:1.1 [list CONST_WIDTH $width CONST_VAL 0]
            wire no_$name/dout grabber/$name
        }
    }
}

proc add_interconnect {cell masters slaves} {
    add_ip $cell smartconnect:1.0 [list NUM_SI [llength $masters] NUM_MI [llength $slaves]]
    wire clocks/clk_core $cell/aclk
    wire reset_core/interconnect_aresetn $cell/aresetn
    foreach master $masters {
        bus $master $cell/S0[lsearch -exact $masters $master]_AXI
    }
    foreach slave $slaves {
        bus $cell/M0[lsearch -exact $slaves $slave]_AXI $slave
    }
}

proc connect_registers {} {
    wire clocks/clk_core ps/maxihpm0_lpd_aclk
    add_interconnect registers ps/M_AXI_HPM0_LPD {grabber/s_axi dpu/S_AXI}
    foreach {segment address size} $::register_map {
        assign_bd_address -offset $address -range $size \
            -target_address_space [get_bd_addr_spaces ps/Data] [get_bd_addr_segs $segment]
    }
}

proc connect_memory {} {
    foreach {port number masters} $::memory_ports {
        set is_lpd [expr {$port eq "LPD"}]
        configure ps [list PSU__USE__S_AXI_GP$number 1 PSU__SAXIGP${number}__DATA_WIDTH [expr {$is_lpd ? 32 : 128}]]
        wire clocks/clk_core ps/[expr {$is_lpd ? "saxi_lpd" : "saxi[string tolower $port]"}]_aclk
        if {[llength $masters] > 1} {
            add_interconnect to_[string tolower $port] $masters ps/S_AXI_$port
        } else {
            bus $masters ps/S_AXI_$port
        }
        set ddr ps/SAXIGP$number/[lindex [split $port _] 0]_DDR_LOW
        foreach master $masters {
            assign_bd_address -offset 0 -range 2G \
                -target_address_space [get_bd_addr_spaces $master] [get_bd_addr_segs $ddr]
        }
    }
}

proc connect_interrupts {} {
    add_ip interrupts xlconcat:2.1 [list NUM_PORTS [llength $::interrupts]]
    foreach source $::interrupts {
        wire $source interrupts/In[lsearch -exact $::interrupts $source]
    }
    wire interrupts/dout ps/pl_ps_irq0
}

proc make_block_design {dpu_settings clock_mhz has_sensor} {
    create_bd_design system
    add_processor
    add_clocks $clock_mhz
    add_dpus $dpu_settings
    add_grabber $clock_mhz
    if {$has_sensor} {
        connect_carrier
    } else {
        tie_off_carrier
    }
    connect_registers
    connect_memory
    connect_interrupts
    validate_bd_design
    save_bd_design
}
