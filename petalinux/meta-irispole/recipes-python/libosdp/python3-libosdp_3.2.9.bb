SUMMARY = "The Open Supervised Device Protocol, with its secure channel"
DESCRIPTION = "doord is a card reader to the door's panel with it. Version 4 needs Python 3.11."
HOMEPAGE = "https://github.com/goToMain/libosdp"
LICENSE = "Apache-2.0"
# The source archive has no licence file.
LIC_FILES_CHKSUM = "file://PKG-INFO;beginline=9;endline=9;md5=184dcc5ebee7a3db6d9fcaec2157f0b3"

SRC_URI[sha256sum] = "61b75ff76175ea9dba839f4682ac6870651964491678766d2857d6a671f1deab"

inherit pypi setuptools3

RDEPENDS:${PN} += "python3-modules"
