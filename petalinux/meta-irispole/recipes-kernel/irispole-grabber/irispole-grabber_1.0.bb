SUMMARY = "The frame grabber's kernel driver"
DESCRIPTION = "Owns the frame buffer and the interrupt, and stops the fabric when its user dies."
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://irispole_grabber.c;endline=1;md5=fcab174c20ea2e2bc0be64b493708266"

SRC_URI = "file://Kbuild file://Makefile file://irispole_grabber.c file://registers.h"

S = "${WORKDIR}"

inherit module
