import contextlib
import random
import sqlite3
from collections import Counter

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nacl.public import PrivateKey, SealedBox

from irispole.core.errors import UsageError
from irispole.delivery.spool import Parcel, Spool
from irispole.protocol import keys, sealed, wire
from support import eyes


def parcel(number):
    return Parcel(f"{number:032}", "boot", 0.0, b"key", random.Random(number).randbytes(10_000))


@contextlib.contextmanager
def opened(path, most_bytes=10**7, expected=0):
    losses = Counter()
    with contextlib.closing(
        Spool(path, most_bytes, lambda why, n: losses.update({why: n}), expected)
    ) as spool:
        yield spool, losses


def emptied(spool):
    taken = []
    for _ in range(len(spool) + 2):
        if found := spool.newest(()):
            assert found[1] == parcel(int(found[1].id))
            taken.append(int(found[1].id))
            spool.finish(found[0])
    return taken


@given(st.lists(st.lists(st.booleans(), max_size=8), max_size=3))
def test_it_behaves_as_a_bounded_stack_across_restarts(tmp_path_factory, runs):
    path, model, added, dropped = tmp_path_factory.mktemp("spool") / "spool", [], 0, Counter()
    for actions in runs:
        with opened(path, 35_000) as (spool, losses):
            for add in actions:
                if add:
                    spool.add(parcel(added := added + 1))
                    dropped["expected"] += len(model) == 3
                    model = [*model, added][-3:]
                elif model:
                    number, taken = spool.newest(())
                    assert taken == parcel(model.pop())
                    spool.finish(number)
        dropped["counted"] += losses["spool_full"]
    with opened(path) as (spool, _):
        assert (emptied(spool), dropped["counted"]) == (model[::-1], dropped["expected"])


@pytest.mark.parametrize("page", range(0, 100, 3))
def test_whichever_page_is_damaged_the_rest_is_saved_and_the_loss_counted(tmp_path, page):
    with opened(tmp_path / "spool") as (spool, _):
        for number in range(40):
            spool.add(parcel(number))
    with (tmp_path / "spool").open("r+b") as file:
        file.seek(4096 * page)
        file.write(random.Random(page).randbytes(4096))
    with opened(tmp_path / "spool", expected=40) as (spool, losses):
        spool.add(parcel(40))
        taken = emptied(spool)
    assert (taken[0], len(taken) + losses["spool_damaged"]) == (40, 41)
    assert len(taken) >= 38 or page == 0


def test_an_acknowledgement_deletes_its_own_delivery_though_the_file_opened_meanwhile(tmp_path):
    (tmp_path / "late").mkdir()
    with opened(tmp_path / "late/spool") as (spool, _):
        for number in range(3):
            spool.add(parcel(number))
    with opened(tmp_path / "disk/spool") as (spool, losses):
        spool.add(parcel(3))
        in_flight, _ = spool.newest(())
        (tmp_path / "late").rename(tmp_path / "disk")
        spool.add(parcel(4))
        spool.finish(in_flight)
    with opened(tmp_path / "disk/spool") as (spool, _):
        assert (emptied(spool), losses.total()) == ([4, 2, 1, 0], 0)


def test_a_spool_from_a_newer_release_is_left_alone(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "spool")) as database:
        database.execute("PRAGMA user_version=2")
    with pytest.raises(UsageError, match="newer irispole"):
        Spool(tmp_path / "spool", 10**6, print)


def test_only_the_matchers_secret_opens_a_parcel(tmp_path):
    matcher, pole = (
        keys.read_pair(keys.generate(tmp_path, n).with_suffix(keys.SECRET)) for n in ("matcher", "pole")
    )
    sent = eyes.parcel(matcher.public)
    eye = msgpack.unpackb(SealedBox(PrivateKey(matcher.secret)).decrypt(sent.sealed))
    assert (eye["version"], eye["type"], eye["id"]) == (1, "eye", sent.id)
    assert eye["frames"][0]["images"]["pattern"].startswith(b"\x89PNG")
    with pytest.raises(wire.WireError):
        sealed.unseal(sent.sealed, PrivateKey(pole.secret))


def test_keys_are_never_overwritten_and_bad_ones_are_named(tmp_path):
    public = keys.generate(tmp_path, "pole")
    with pytest.raises(UsageError, match="already exists"):
        keys.generate(tmp_path, "pole")
    with pytest.raises(UsageError, match="cannot name a key"):
        keys.generate(tmp_path, "../pole")
    public.with_suffix(keys.SECRET).chmod(0o644)
    with pytest.raises(UsageError, match="chmod 600"):
        keys.read_pair(public.with_suffix(keys.SECRET))
    key = keys.read_public(public)
    public.write_bytes(b"\xef\xbb\xbf" + public.read_bytes().replace(b"\n", b"\r\n"))
    assert keys.read_public(public) == key
    public.write_bytes(public.read_bytes()[:-9])
    with pytest.raises(UsageError, match="not a key"):
        keys.read_public(public)
