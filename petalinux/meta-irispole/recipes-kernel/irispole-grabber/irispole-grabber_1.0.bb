SUMMARY = "The frame grabber's kernel driver"
DESCRIPTION = "Owns the frame buffer and the interrupt, and stops the fabric when its user dies."
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://${COMMON_LICENSE_DIR}/GPL-2.0-only;md5=801f80980d171dd6425610833a22dbe6"

SRC_URI = "file://Kbuild file://Makefile file://irispole_grabber.c file://registers.h"

S = "${WORKDIR}"

inherit module
