SUMMARY = "Prometheus's client library"
DESCRIPTION = "Writes the text format for irispole status."
HOMEPAGE = "https://github.com/prometheus/client_python"
LICENSE = "Apache-2.0"
LIC_FILES_CHKSUM = "file://LICENSE;md5=86d3f3a95c324c9479bd8986968f4327"

SRC_URI[sha256sum] = "252505a722ac04b0456be05c05f75f45d760c2911ffc45f2a06bcaed9f3ae3fb"

inherit pypi setuptools3

PYPI_PACKAGE = "prometheus_client"

RDEPENDS:${PN} += "python3-modules"
