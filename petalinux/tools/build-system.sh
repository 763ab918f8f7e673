#!/bin/sh
# Makes or updates a PetaLinux project, and builds BOOT.BIN and rootfs.ext4 in its images/linux.
# Usage: build-system.sh PROJECT XSA SITE
set -eu
ours=$(realpath "$(dirname "$0")/..")
project=$(realpath -m "$1") xsa=$(realpath -e "$2") site=$(realpath -e "$3")

if [ ! -d "$project/project-spec" ]; then
    mkdir -p "$(dirname "$project")"
    (cd "$(dirname "$project")" && petalinux-create -t project --template zynqMP --name "$(basename "$project")")
fi
cd "$project"
petalinux-config --get-hw-description "$xsa" --silentconfig

# Ours replace the template's lines for the same keys. PetaLinux adds the layers in any order.
config="project-spec/configs/config"
{
    grep -E '^(# )?CONFIG_' "$ours/config"
    number=0
    for layer in "$site"/layers/*/conf/layer.conf "$ours/meta-irispole/conf/layer.conf"; do
        echo "CONFIG_USER_LAYER_$number=\"${layer%/conf/layer.conf}\""
        number=$((number + 1))
    done
} >irispole.config
{ grep -o 'CONFIG_[A-Z0-9_]*' irispole.config && echo 'CONFIG_USER_LAYER_[0-9]'; } |
    grep -v -w -f - $config | cat - irispole.config >$config.new
mv $config.new $config
petalinux-config --silentconfig

rm -f images/linux/BOOT.BIN
petalinux-build -c irispole-image
# No bitstream: it belongs to a slot, beside the models that were compiled for it.
petalinux-package --boot --fsbl --pmufw --u-boot --force
