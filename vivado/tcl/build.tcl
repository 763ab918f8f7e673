# Builds the fabric with Vivado 2023.2. `make bitstream` runs it as
#
#   vivado -mode batch -source build.tcl -tclargs MODULE DPU_IP OUT
#
# OUT already holds what tools/prepare_build.py wrote: carrier.xdc is there only if there is a sensor.

set scripts [file dirname [file normalize [info script]]]
source $scripts/../../board/dpu.tcl
source $scripts/block_design.tcl
source $scripts/reports.tcl

# The TE0820's variants: the chip, and the board files that hold its memory and MIO presets.
set modules {
    4DE21FA {xczu4ev-sfvc784-1-e trenz.biz:te0820_4ev_1e:part0:2.0}
    4DI21FA {xczu4ev-sfvc784-1-i trenz.biz:te0820_4ev_1i:part0:2.0}
}

# Only Vivado's window looks for boards where the Store has put them.
proc find_store_boards {} {
    set store [get_property LOCAL_ROOT_DIR [xhub::get_xstores xilinx_board_store]]
    set_param board.repoPaths [concat [get_param board.repoPaths] [list $store]]
}

proc make_project {scripts part board dpu_ip out} {
    if {[get_board_parts -quiet $board] eq ""} {
        error "Vivado has no board files for $board: install the TE0820's from the Vivado Store"
    }
    create_project -force irispole $out/project -part $part
    set_property board_part $board [current_project]
    set_property ip_repo_paths [list $dpu_ip] [current_project]
    update_ip_catalog
    if {[get_ipdefs -quiet xilinx.com:ip:dpuczdx8g:4.1] eq ""} {
        error "$dpu_ip does not hold version 4.1 of the DPUCZDX8G IP"
    }

    set rtl [file dirname $scripts]/rtl
    add_files [concat [glob -directory $rtl *.v *.vh] [list $out/sensor_link.vh]]
    set_property include_dirs [list $rtl $out] [current_fileset]
    update_compile_order -fileset sources_1
}

proc add_sensor_constraints {scripts out} {
    add_files -fileset constrs_1 [list $out/carrier.xdc $scripts/timing.xdc]
    set_property -dict {USED_IN_SYNTHESIS false PROCESSING_ORDER LATE} [get_files timing.xdc]
}

proc make_top {} {
    set design [get_files system.bd]
    # In one piece, since the grabber holds input buffers.
    set_property synth_checkpoint_mode None $design
    generate_target all $design
    add_files [list [make_wrapper -files $design -top]]
    set_property top system_wrapper [current_fileset]
}

proc implement {} {
    # The two DPUs leave the chip about nine tenths full.
    set_property strategy Performance_ExplorePostRoutePhysOpt [get_runs impl_1]
    launch_runs impl_1 -to_step write_bitstream -jobs 4
    wait_on_run impl_1
    if {[get_property PROGRESS [get_runs impl_1]] ne "100%"} {
        error "implementation failed: [get_property STATUS [get_runs impl_1]]"
    }
    open_run impl_1
}

proc export {out} {
    set generated $out/project/irispole.gen/sources_1/bd/system
    write_hw_platform -fixed -include_bit -force $out/system.xsa
    file copy $generated/hw_handoff/system.hwh $out/irispole.hwh
    file copy [lindex [glob -directory $generated/ip system_dpu_*/arch.json] 0] $out/arch.json
    file copy $out/project/irispole.runs/impl_1/system_wrapper.bit $out/irispole.bit
}

lassign $argv module dpu_ip out
if {![dict exists $modules $module]} {
    error "MODULE must be one of: [dict keys $modules]"
}
if {![string match 2023.2* [version -short]]} {
    error "this design is for Vivado 2023.2, not [version -short]"
}
set out [file normalize $out]
# A failed build must not leave an older one's results to be shipped.
file delete $out/irispole.bit $out/irispole.hwh $out/system.xsa $out/arch.json

find_store_boards
make_project $scripts {*}[dict get $modules $module] [file normalize $dpu_ip] $out
set has_sensor [file exists $out/carrier.xdc]
if {$has_sensor} {
    add_sensor_constraints $scripts $out
}
make_block_design $dpu_settings $dpu_clock_mhz $has_sensor
make_top
implement
write_reports $out
require_timing $out
export $out
