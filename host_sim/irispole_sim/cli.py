"""The PC's command: the pole's, and everything that needs a PC."""

from irispole.cli import main
from irispole.commands.replay import replay
from irispole_sim.commands import (
    calibrate,
    evaluate,
    hil,
    lens,
    live,
    match,
    models,
    people,
    provision,
    records,
    site,
    stills,
    synth,
)
from irispole_sim.commands.common import pc_class
from irispole_sim.commands.site_common import keys_option

main.context_settings["obj"] = pc_class
keys_option(replay)  # for its --site
for command in (
    live.live,
    site.receive,
    site.grant,
    site.revoke,
    people.enrol,
    people.identify,
    people.people,
    records.log,
    records.officers,
    records.backup,
    records.restore,
    stills.detect,
    stills.segment,
    synth.synth,
    calibrate.calibrate,
    models.train,
    models.model,
    models.dataset,
    evaluate.evaluate,
    match.match,
    lens.lens,
    provision.provision,
    hil.hil,
    hil.compare,
):
    main.add_command(command)

__all__ = ["main"]
