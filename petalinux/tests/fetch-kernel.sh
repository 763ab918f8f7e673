#!/bin/sh
# Unpacks Debian's arm64 kernel, its headers and BusyBox into a folder. It is 6.1, as PetaLinux's is.
# Usage: fetch-kernel.sh FOLDER
set -eu
out=$(realpath -m "$1")
rm -rf "$out"
mkdir -p "$out/apt/lists/partial" "$out/apt/none"
cd "$out"

# A private apt state, so that the system's architectures stay as they are.
# shellcheck disable=SC2016
apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) $(COMPONENT)' 'Origin: Debian' | sort -u >apt/sources.list
cat >apt/config <<CONFIG
Dir::Etc::SourceList "$out/apt/sources.list";
Dir::Etc::SourceParts "$out/apt/none";
Dir::State::Lists "$out/apt/lists";
Dir::State::status "/dev/null";
Dir::Cache "$out/apt";
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
CONFIG
export APT_CONFIG="$out/apt/config"
apt-get -qq update
release=$(apt-cache depends linux-image-arm64 | sed -n 's/.*Depends: linux-image-//p')
apt-get -qq download busybox-static "linux-image-$release" "linux-headers-$release" "linux-headers-${release%arm64}common"
for package in *.deb; do dpkg-deb --extract "$package" .; done
rm -r apt ./*.deb

ln -s "boot/vmlinuz-$release" Image
ln -s "usr/src/linux-headers-$release" headers
ln -s /usr/lib/linux-kbuild-6.1 usr/lib # this machine's own build of the kernel's tools
sed -i "s|/usr/src|$out/usr/src|" headers/Makefile
depmod --basedir . "$release"
echo "$release" >release
