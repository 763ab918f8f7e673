"""`enrol`, `identify` and `people`."""

from __future__ import annotations

import functools
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    PATH,
    complain,
    counted,
    encoding_options,
    lens_option,
    options,
    out_option,
    settings_options,
)
from irispole.core.errors import IrispoleError, UnreadableError
from irispole_sim.commands.common import Stills, open_pc
from irispole_sim.commands.site_common import keys_option, print_table, site_argument, user_name

if TYPE_CHECKING:
    from irispole.sources.images import Encoding
    from irispole_site.examiner import Capture
    from irispole_site.listings import Applicant, Probe

_MOST_PRINTED = 10
_PROGRESS: dict[str, Any] = {"delay": 1, "leave": False, "disable": None}
examining_options = options(keys_option, lens_option, settings_options)
table_option = functools.partial(click.option, "--list", "table", type=PATH, metavar="FILE")
details_options = options(
    click.option("--name", help="The name that officers see."),
    click.option("--card", metavar="[FACILITY:]NUMBER", help="The card that a pole reports to the panel."),
)


@click.command()
@site_argument
@click.argument("person", required=False)
@click.argument("sources", nargs=-1, type=PATH, metavar="[IMAGE_OR_RECORDING]...")
@table_option(help="A table with a row for each image: person, image, and optionally eye, name and card.")
@click.option(
    "--eye", type=click.Choice(["left", "right"]), help="The person's own side that the images show."
)
@details_options
@click.option("--replace", is_flag=True, help="Drop the eyes that were enrolled before, instead of adding.")
@encoding_options
@examining_options
def enrol(
    folder: Path,
    person: str | None,
    sources: tuple[Path, ...],
    table: Path | None,
    eye: str | None,
    name: str | None,
    card: str | None,
    replace: bool,
    keys: Path | None,
    encoding: Encoding,
    **settings: Any,
) -> None:
    """Enrol PERSON from pictures of their eyes or face, or from a recording. Makes SITE if need be."""
    from tqdm import tqdm

    from irispole_sim.parallel import in_order
    from irispole_site.enrolment import Enroller
    from irispole_site.listings import Applicant, Source, read_applicants
    from irispole_site.roster import CardTakenError, Details
    from irispole_site.site import Site

    if table and not any((person, eye, name, card)):
        applicants = read_applicants(table)
    elif person is not None and sources and not table:
        given = [Source(path, eye or "unknown") for path in sources]
        applicants = [Applicant(Details.checked(person, name, card), given)]
    else:
        raise click.UsageError("give either PERSON with their images, or --list FILE alone")
    pc = open_pc(**settings)
    examiner = pc.examiner(enrolling=True, encoding=encoding)

    def examine(applicant: Applicant) -> list[Capture]:
        return [capture for source in applicant.sources for capture in examiner.source(*source)]

    tally = Counter[str]()
    with closing(Site.made_if_need_be(folder, keys)) as site:
        enroller = Enroller(site.people(examiner.encoder), site.log, pc.config.recognition.false_accept_rate)
        examined = zip(applicants, in_order(examine, applicants), strict=True)
        for applicant, captures in tqdm(examined, total=len(applicants), unit="person", **_PROGRESS):
            who = applicant.details.person
            try:
                outcome = enroller.enrol(applicant.details, captures, user_name(), afresh=replace)
            except CardTakenError as error:
                refusals, enrolled = [f"refused {who}: {error}"], False
            else:
                refusals = list(dict.fromkeys(_refusal(who, capture) for capture in outcome.refused))
                enrolled = bool(outcome.accepted)
            tally.update(enrolled=enrolled, refusals=len(refusals))
            for refusal in refusals:
                with tqdm.external_write_mode(sys.stderr):
                    complain(refusal)
            if enrolled and not table:
                click.echo(f"Enrolled {who}: {outcome.summary}")
    if table:
        click.echo(f"Enrolled {tally['enrolled']} of {_people(len(applicants))}")
    if tally["refusals"]:
        missing = len(applicants) - tally["enrolled"]
        left_out = f"; nothing was enrolled for {_people(missing)}" if missing else ""
        raise IrispoleError(counted(tally["refusals"], "refusal") + left_out)


def _refusal(person: str, capture: Capture) -> str:
    from irispole_site.reasons import explain

    side = "" if capture.side == "unknown" else f", {capture.side} eye"
    return f"refused {capture.source} ({person}{side}): {explain(str(capture.refusal), capture.detail)}"


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


@click.command()
@site_argument
@click.argument("inputs", nargs=-1, type=PATH, metavar="[IMAGE_OR_DIR]...")
@table_option(help="A table of probe, image and optionally eye. Rows with one probe are one person.")
@out_option
@encoding_options
@examining_options
def identify(
    folder: Path,
    inputs: tuple[Path, ...],
    table: Path | None,
    out: Path,
    keys: Path | None,
    encoding: Encoding,
    **settings: Any,
) -> None:
    """Say who of SITE's people is in each image."""
    from tqdm import tqdm

    from irispole.matching.decision import REFUSED, Decision, decide
    from irispole.results.folder import RESULTS, ResultsFolder
    from irispole_sim.parallel import in_order
    from irispole_site.examiner import UNREADABLE
    from irispole_site.listings import Probe, Source, read_probes
    from irispole_site.site import Site

    if bool(table) == bool(inputs):
        raise click.UsageError("give either images or --list FILE")
    if table:
        probes = read_probes(table)
    else:
        probes = [Probe(str(path.absolute()), [Source(path)]) for path in Stills(inputs, encoding).paths]
    pc = open_pc(**settings)
    examiner = pc.examiner(enrolling=False, encoding=encoding)
    with closing(Site(folder, keys)) as site:
        gallery = site.people(examiner.encoder).gallery()
    if not len(gallery):
        complain(f"nobody is enrolled in {folder}")
    results = ResultsFolder(out, pc.config.output)

    def search(probe: Probe) -> tuple[Decision, list[Capture]]:
        captures = [capture for source in probe.sources for capture in examiner.source(*source)]
        unreadable = [capture for capture in captures if capture.refusal == UNREADABLE]
        if samples := [capture.iris.sample for capture in captures if capture.iris]:
            return decide(gallery, samples, pc.config.recognition.false_accept_rate), unreadable
        return Decision(REFUSED, reason=captures[0].refusal), unreadable

    tally = Counter[str]()
    searched = zip(probes, in_order(search, probes), strict=True)
    for probe, (decision, unreadable) in tqdm(searched, total=len(probes), unit="probe", **_PROGRESS):
        results.append(RESULTS, {"probe": probe.name, **decision._asdict()})
        tally.update({decision.decision: 1, UNREADABLE: len(unreadable)})
        for capture in unreadable:
            with tqdm.external_write_mode(sys.stderr):
                complain(f"cannot read {capture.source}: {capture.detail}")
        if len(probes) <= _MOST_PRINTED:
            click.echo(
                f"{probe.name}: {decision.decision} {decision.person or decision.reason or ''}".strip()
            )
    counts = f"{tally['match']} matched, {tally['unknown']} unknown, {tally['refused']} refused"
    click.echo(f"{counted(len(probes), 'probe')}: {counts}\nResults: {out / RESULTS}")
    if tally[UNREADABLE]:
        raise UnreadableError(f"{counted(tally[UNREADABLE], 'image')} could not be read")


@click.group()
def people() -> None:
    """List, edit and remove a site's people."""


@people.command("list")
@site_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet or a program.")
def list_people(folder: Path, words: tuple[str, ...], as_csv: bool) -> None:
    """List everyone, or those with each WORD in their ID, name or card."""
    from irispole_site.roster import name_eyes
    from irispole_site.site import Site

    with closing(Site(folder)) as site:
        found = site.roster.search(" ".join(words))
    rows = [
        [
            each.person,
            each.name,
            each.card or "",
            name_eyes(each.eyes),
            each.enrolled.astimezone().date().isoformat() if each.enrolled else "",
        ]
        for each in found
    ]
    print_table(["person", "name", "card", "eyes", "enrolled"], rows, as_csv)


@people.command()
@site_argument
@click.argument("person")
@details_options
def edit(folder: Path, person: str, name: str | None, card: str | None) -> None:
    """Change a name or a card. An empty value clears it."""
    from irispole_site.roster import Details
    from irispole_site.site import Site

    if name is None and card is None:
        raise click.UsageError("give --name, --card or both")
    with closing(Site(folder)) as site:
        site.roster.edit(Details.checked(person, name, card), user_name())
    click.echo(f"Changed {person}")


@people.command()
@site_argument
@click.argument("leavers", nargs=-1, required=True, metavar="PERSON...")
@keys_option
@settings_options
def remove(folder: Path, leavers: tuple[str, ...], keys: Path | None, **settings: Any) -> None:
    """Remove people, and erase their irises from every file of the site."""
    from irispole_site.erasure import erase_removed
    from irispole_site.roster import canonical
    from irispole_site.site import Site

    removed = list(dict.fromkeys(map(canonical, leavers)))
    with closing(Site(folder, keys)) as site:
        site.roster.remove(removed, user_name())
        click.echo(f"Removed {', '.join(removed)}")
        erased = erase_removed(site, lambda: site.people(open_pc(**settings).encoder()))
    if erased.deliveries:
        click.echo(f"Deleted {counted(erased.deliveries, 'received eye')} of theirs")
    if erased.unsearched:
        complain(
            f"{counted(erased.unsearched, 'received file')} with no pattern could not be searched for them"
        )
