SUMMARY = "The pole's daemons and command"
DESCRIPTION = "The package app/irispole as bytecode, with its units and its user."
LICENSE = "CLOSED"

FILESEXTRAPATHS:prepend := "${IRISPOLE_ROOT}:"

SRC_URI = "file://app/irispole file://install-app.sh file://rootfs"

inherit python3native systemd useradd

do_install() {
    cp -R --no-preserve=ownership ${WORKDIR}/rootfs/. ${D}
    sh ${WORKDIR}/install-app.sh ${WORKDIR}/app ${D} ${PYTHON_SITEPACKAGES_DIR} ${PV} ${PYTHON}
}

SYSTEMD_SERVICE:${PN} = "irispole-fabric.service irispole@detectd.service irispole@segmentd.service irispole@doord.service"

# Fixed numbers, since the data partition outlives every image.
USERADD_PACKAGES = "${PN}"
GROUPADD_PARAM:${PN} = "--system --gid 700 irispole"
USERADD_PARAM:${PN} = "--system --uid 700 --gid irispole --no-create-home --home-dir / --shell /sbin/nologin irispole"

FILES:${PN} += "${PYTHON_SITEPACKAGES_DIR} ${systemd_system_unitdir}"

# python3-modules is the whole standard library: several of these recipes do not name the parts they use.
RDEPENDS:${PN} += "\
    irispole-grabber \
    irispole-payload \
    python3-click \
    python3-core \
    python3-flask \
    python3-jinja2 \
    python3-libosdp \
    python3-modules \
    python3-msgpack \
    python3-msgspec \
    python3-natsort \
    python3-numpy \
    python3-opencv \
    python3-prometheus-client \
    python3-psutil \
    python3-pynacl \
    python3-pynq \
    python3-pyserial \
    python3-pyyaml \
    python3-pyzmq \
    python3-sdnotify \
    python3-tqdm \
    python3-waitress \
    vart \
    xir \
"
