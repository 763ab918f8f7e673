# Stands in for Vivado: `tclsh vivado.tcl SCRIPT ARGUMENT...` runs a script and records its calls,
# one a line with tabs between the words, in calls.tsv. Any other vendor command is an error.
# SETUP_SLACK, HOLD_SLACK and PULSE_SLACK in the environment are what timing analysis finds.

set constraints {}
set calls [open calls.tsv w]
fconfigure $calls -buffering line

proc stand_in {name {body {}}} {
    interp alias {} $name {} call $name $body
}

proc call {name body args} {
    puts $::calls [join [lmap word [list $name {*}$args] {regsub -all {\s+} $word " "}] \t]
    # tclint-disable-next-line command-args
    apply [list args $body] {*}$args
}

proc touch {path} {
    file mkdir [file dirname $path]
    close [open $path w]
}

foreach name {
    apply_bd_automation assign_bd_address connect_bd_intf_net connect_bd_net create_bd_cell
    create_bd_design create_clock current_fileset current_project generate_target open_run
    report_cdc report_timing_summary save_bd_design set_false_path set_max_delay set_property
    update_compile_order update_ip_catalog validate_bd_design wait_on_run
} {
    stand_in $name
}

# An object is its own name.
foreach name {
    create_bd_port get_bd_addr_segs get_bd_addr_spaces get_bd_cells get_bd_intf_pins get_bd_pins
    get_clocks get_files get_ipdefs get_nets get_pins get_ports get_runs xhub::get_xstores
} {
    stand_in $name {lindex $args end}
}

# As in batch mode, the boards are found only once the Store's folder is on their path.
set store "/home/a user/board store"
set parameters(board.repoPaths) {}
stand_in get_param {return $::parameters([lindex $args 0])}
stand_in set_param {array set ::parameters $args}
stand_in get_board_parts {expr {$::store in $::parameters(board.repoPaths) ? [lindex $args end] : ""}}
stand_in add_files {
    if {"constrs_1" in $args} {
        lappend ::constraints {*}[lindex $args end]
    }
}

stand_in version {return 2023.2}
stand_in make_wrapper {return system_wrapper.v}
stand_in create_project {set ::project [lindex $args 2]}
stand_in write_hw_platform {touch [lindex $args end]}
stand_in get_timing_paths {string toupper [string trimleft [lindex $args 0] -]}

stand_in get_property {
    lassign $args property object
    switch $property {
        SLACK {return $::env(${object}_SLACK)}
        STATS.TPWS {return $::env(PULSE_SLACK)}
        LOCAL_ROOT_DIR {return $::store}
        PROGRESS {return 100%}
    }
}

stand_in launch_runs {
    touch $::project/irispole.runs/impl_1/system_wrapper.bit
    touch $::project/irispole.gen/sources_1/bd/system/hw_handoff/system.hwh
    touch $::project/irispole.gen/sources_1/bd/system/ip/system_dpu_0_0/arch.json
    foreach file $::constraints {
        source $file
    }
}

# Made-up figures in the layout of Vivado's tables.
stand_in report_utilization {
    return "| CLB LUTs | 11 | 0 |\n|   LUT as Logic | 9 | 0 |\n| CLB Registers | 12 | 0 |\n| URAM | 13 | 0 |"
}
stand_in report_power {return "| Total On-Chip Power (W)  | 1.234 |"}

set argv [lassign $argv script]
source $script
