import contextlib

import msgspec
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from irispole.cli import main
from irispole.core.config import Config, load_config
from irispole.core.errors import UsageError


@pytest.fixture
def load(tmp_path):
    def load(content, *assignments):
        (tmp_path / "pole.yaml").write_bytes(content.encode())
        return load_config({"detect": {"confidence": 0.6}}, tmp_path / "pole.yaml", assignments)

    return load


def test_set_overrides_the_file_which_overrides_the_profile(load):
    config = load("ring: {slots: 5}\nfilter: {least_focus: 20}", "ring.slots=7", "filter.enabled=false")
    assert (config.detect.confidence, config.ring.slots, config.filter.least_focus) == (0.6, 7, 20.0)
    assert not config.filter.enabled


def test_a_file_from_windows_reads_the_same(load):
    assert load("\ufeffring:\r\n  slots: 5\r\n\r\ntrack:\r\n") == load("ring:\n  slots: 5")


def test_numbers_may_have_exponents(load):
    assert load("filter: {sharpness_constant: 1.8e6}").filter.sharpness_constant == 1_800_000


def test_a_path_is_relative_to_its_file(load, tmp_path):
    assert load("models: {detector: site.irismodel}").models.detector == str(tmp_path / "site.irismodel")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ring: {slot: 5}", "unknown key ring.slot; did you mean ring.slots"),
        ("camera: {}", "unknown key camera"),
        ("ring: {slots: 0}", "ring.slots must be between 1 and"),
        ("ring: {slots: 2.5}", "ring.slots must be a whole number"),
        ("ring: {slots: many}", "ring.slots must be a whole number"),
        ("ring: {slots: true}", "ring.slots must be a whole number"),
        ("detect: {confidence: .nan}", "detect.confidence must be between"),
        ("filter: {enabled: maybe}", "filter.enabled must be true or false"),
        ("ring: 5", "ring must hold"),
        ("- a", "top level"),
        ("version: 2", "version must be between 1 and 1"),
        ("ring: {slots: 5}\nring: {slots: 6}", "line 2: ring is given twice"),
        ("ring:\n\tslots: 5", "line 2"),
        ("anatomy: {least_pupil: 0.9}", "anatomy: least_pupil must be below most_pupil"),
        ("ring: !!python/object/apply:os.getpid []", "line 1"),
        pytest.param("#" * 70_000, "too large", id="huge"),
    ],
)
def test_an_error_names_the_file_and_the_cause(load, content, message):
    with pytest.raises(UsageError, match=f"pole.yaml.*{message}"):
        load(content)


@given(st.sampled_from(["ring.slots=", "ring=", "filter.", "models.detector=", ""]), st.text())
def test_any_assignment_is_taken_or_refused_cleanly(start, text):
    with contextlib.suppress(UsageError):
        assert isinstance(load_config({}, None, [start + text]).ring.slots, int)


def test_the_printed_configuration_loads_back(load):
    printed = CliRunner().invoke(main, ["config"]).output
    assert yaml.safe_load(printed) == msgspec.to_builtins(Config())
    assert load(printed) == Config()


def test_numbers_in_quotes_or_with_an_exponent_and_empty_text_are_understood():
    given = ["ring.slots='7'", "filter.sharpness_constant=1.8e6", "delivery.matcher="]
    config = load_config({}, None, given)
    assert (config.ring.slots, config.filter.sharpness_constant, config.delivery.matcher) == (7, 1.8e6, "")
