# U-Boot's script: starts the first slot of BOOT_ORDER that has an attempt left, and spends the attempt.
# The state is one sector with a checksum, which RAUC reaches through /etc/fw_env.config.
setenv state_sector 0x400
setenv state_names BOOT_ORDER BOOT_A_LEFT BOOT_B_LEFT BOOT_ACCEPTED MACHINE_ID

${devtype} read ${kernel_addr_r} ${state_sector} 1
env import -c ${kernel_addr_r} 0x200 ${state_names} || setenv BOOT_ACCEPTED
test -n "${BOOT_ACCEPTED}" || setenv BOOT_ACCEPTED A

setenv slot
for candidate in ${BOOT_ORDER}; do
	if test -z "${slot}" && test ${candidate} = A && test 0${BOOT_A_LEFT} -gt 0; then
		setexpr BOOT_A_LEFT ${BOOT_A_LEFT} - 1
		setenv slot A
		setenv partition 2
	elif test -z "${slot}" && test ${candidate} = B && test 0${BOOT_B_LEFT} -gt 0; then
		setexpr BOOT_B_LEFT ${BOOT_B_LEFT} - 1
		setenv slot B
		setenv partition 3
	fi
done

# A new card, a damaged sector or a run of power cuts: try both again, the accepted slot first.
if test -z "${slot}"; then
	setenv BOOT_ORDER A B
	test ${BOOT_ACCEPTED} = B && setenv BOOT_ORDER B A
	setenv BOOT_A_LEFT 3
	setenv BOOT_B_LEFT 3
fi

env export -c -s 0x200 ${kernel_addr_r} ${state_names}
${devtype} write ${kernel_addr_r} ${state_sector} 1

if test -n "${slot}"; then
	setenv bootargs console=ttyPS0,115200 root=/dev/mmcblk${devnum}p${partition} ro rootwait panic=5
	setenv bootargs ${bootargs} rauc.slot=${slot} irispole_disk=mmcblk${devnum}
	setenv bootargs ${bootargs} cma=256M clk_ignore_unused
	test -n "${MACHINE_ID}" && setenv bootargs ${bootargs} systemd.machine_id=${MACHINE_ID}
	echo "irispole: starting slot ${slot}: ${bootargs}"
	if load ${devtype} ${devnum}:${partition} ${kernel_addr_r} /boot/Image; then
		load ${devtype} ${devnum}:${partition} ${fdt_addr_r} /boot/system.dtb && booti ${kernel_addr_r} - ${fdt_addr_r}
	fi
fi
reset
