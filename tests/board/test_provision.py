"""From `irispole provision` on the PC to the pole's own script, which applies it at each start."""

import subprocess
import sys

import pytest

from irispole.core.config import load_config
from irispole.protocol import keys
from support.command import irispole

BOOT_AT = "@@4M"


@pytest.fixture
def provision(ssh_key, tmp_path):
    matcher_key = keys.generate(tmp_path / "site", "matcher")

    def provision(card, *more, status=0):
        unit = "--name", "gate-1", "--matcher", "tcp://matcher.example:7447", "--matcher-key", matcher_key
        return irispole(
            "provision", card, *unit, "--ssh-key", f"{ssh_key}.pub", *more, status=status, cwd=tmp_path
        )

    return provision


@pytest.fixture
def mounted(tmp_path):
    (folder := tmp_path / "pole/card").mkdir(parents=True)
    for name in ("BOOT.BIN", "boot.scr"):
        (folder / name).touch()
    return folder


@pytest.fixture
def start(mounted, rootfs, programs):
    root = mounted.parent
    for folder in ("data", "etc", "proc/sys/kernel"):
        (root / folder).mkdir(parents=True)
    (root / "etc/machine-id").write_text("0123\n")
    for name in ("fw_printenv", "fw_setenv", "mountpoint", "chown", "sync"):
        programs.add(name)
    programs.add("irispole", f'exec {sys.executable} -m irispole "$@"')

    def start():
        subprocess.run(
            [rootfs / "usr/libexec/irispole/prepare", root], env={"PATH": programs.path}, check=True
        )
        return root

    return start


def test_an_image_gets_one_identity_unless_told_to_replace_it(card, provision):
    def read(name):
        return subprocess.check_output(["mtype", "-i", f"{card}{BOOT_AT}", f"::{name}"], text=True)

    provision(card, "--address=192.0.2.7/24", "--gateway=192.0.2.1", "--ntp=time.example")
    assert "Address=192.0.2.7/24\nGateway=192.0.2.1\n" in read("provision/wired.network")
    assert "already provisioned" in provision(card, "--name=other", status=2).stderr
    assert read("provision/hostname") == "gate-1\n"
    provision(card, "--name=other", "--replace")
    assert (read("provision/hostname"), read("BOOT.BIN")) == ("other\n", "BOOT.BIN")
    assert "DHCP=yes" in read("provision/wired.network")


def test_a_pole_applies_its_card_and_makes_its_keys_once(mounted, provision, start, ssh_key, programs):
    provision(mounted, "--ntp=time.example")
    root = start()
    data = root / "data/irispole"
    assert (root / "proc/sys/kernel/hostname").read_text() == "gate-1\n"
    assert (root / "run/irispole-ssh/authorized_keys").read_text().split() == ssh_key.with_suffix(
        ".pub"
    ).read_text().split()
    assert "NTP=time.example" in (root / "run/systemd/timesyncd.conf.d/irispole.conf").read_text()
    assert load_config({}, data / "irispole.yaml").delivery.matcher == "tcp://matcher.example:7447"
    assert keys.read_public(data / "keys/matcher.key") == keys.read_public(root.parent / "site/matcher.key")
    assert programs.calls("fw_setenv") == ["fw_setenv MACHINE_ID 0123"]
    assert not data.stat().st_mode & 0o077

    def secrets():
        return keys.read_pair(data / "keys/pole.key_secret"), (
            root / "run/irispole-ssh/ssh_host_ed25519_key"
        ).read_text()

    made = secrets()
    (data / "irispole.yaml").write_text(edited := "detect: {confidence: 0.7}")
    start()
    assert (data / "irispole.yaml").read_text() == edited
    provision(mounted, "--matcher=tcp://other.example:1", "--replace")
    start()
    assert load_config({}, data / "irispole.yaml").delivery.matcher == "tcp://other.example:1"
    assert (data / "irispole.yaml.~1~").read_text() == edited
    assert secrets() == made


def test_a_door_s_port_joins_the_other_settings_and_no_key_is_on_the_card(mounted, provision, tmp_path):
    (tmp_path / "more.yaml").write_text("door: {address: 3, wiegand_bits: 37}")
    assert "such as /dev/ttyUSB0" in provision(mounted, "--door-port=COM3", status=2).stderr
    provision(mounted, "--door-port=/dev/ttyUSB0", "--config=more.yaml")
    door = load_config({}, mounted / "provision/irispole.yaml").door
    assert (door.port, door.address, door.wiegand_bits) == ("/dev/ttyUSB0", 3, 37)
    assert list(mounted.rglob("*secret*")) == []


def test_a_card_that_was_never_provisioned_admits_nobody(start):
    assert [path.name for path in (start() / "run/irispole-ssh").iterdir()] == ["ssh_host_ed25519_key"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--name=Gate 1", "cannot name a pole"),
        ("--address=192.0.2.7", "prefix length"),
        ("--address=192.0.2.300/24", "does not appear to be"),
        ("--gateway=192.0.2.1", "needs --address"),
        ("--ntp=a\n[Time]", "not an address"),
        ("--matcher=matcher.example", "tcp://HOST:PORT"),
        ("--matcher-key=site/matcher.key_secret", "which no pole may have"),
        ("--ssh-key=site/matcher.key_secret", "not an OpenSSH public key"),
        ("--config=missing.yaml", "cannot read"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(mounted, provision, option, message):
    assert message in provision(mounted, option, status=2).stderr
    assert not (mounted / "provision").exists()


def test_only_a_pole_s_card_is_written_to(provision, tmp_path):
    assert "not a pole's boot partition" in provision(tmp_path, status=2).stderr
