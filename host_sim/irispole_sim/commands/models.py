"""`train`, `model` and `dataset`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    PATH,
    complain,
    counted,
    encoding_options,
    file_option,
    new_file,
    out_option,
    pipeline_options,
    profile_option,
)
from irispole.core.errors import IrispoleError, UnreadableError, UsageError
from irispole_sim.commands.common import Stills, images_argument, needs_extra, open_pc, seed_option

if TYPE_CHECKING:
    from irispole.core.bundle import Bundle
    from irispole.sources.images import Encoding
    from irispole_models.quant.integer import IntegerGraph

_TASKS = ("detector", "segmenter", "encoder", "lens")
_model_argument = click.argument("name", metavar="MODEL")


def _bundle(name: str, profile: str) -> Bundle:
    from irispole.core.bundle import Bundle
    from irispole_models.catalogue import shipped

    return Bundle.read(shipped(name, profile) if name in _TASKS else Path(name))


@click.command()
@click.argument("task", type=click.Choice(_TASKS))
@click.argument("datasets", nargs=-1, required=True, type=PATH, metavar="DATASET...")
@file_option
@profile_option
@click.option("--from", "parent", metavar="MODEL", help="Fine-tune this bundle, or 'shipped'.")
@click.option("--steps", type=click.IntRange(min=0), help="In floating point.  [default: the recipe's]")
@click.option("--int8-steps", type=click.IntRange(min=0), help="Quantisation-aware; 0 only calibrates.")
@click.option(
    "--share",
    "shares",
    multiple=True,
    type=click.FloatRange(min=0, min_open=True),
    help="How often to draw from each dataset with masks, in order.",
)
@click.option("--terms", multiple=True, metavar="TEXT", help="The data's terms and credits, for the card.")
@click.option("--research-only", is_flag=True, help="The data's terms forbid commercial use.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if there is one]")
@click.option(
    "--workers",
    type=click.IntRange(0, 256),
    default=1,
    show_default=True,
    help="Processes that make examples.",
)
@seed_option
def train(
    out: Path,
    parent: str | None,
    terms: tuple[str, ...],
    research_only: bool,
    device: str | None,
    workers: int,
    **choices: Any,
) -> None:
    """Train a network and write its bundle. Run the same command again to resume."""
    new_file(out)
    with needs_extra("train"):
        from irispole_models.train import run
    from irispole_models.card import Card
    from irispole_models.catalogue import shipped
    from irispole_sim.evaluate.validation import validation_figures

    start = shipped(choices["task"], choices["profile"]) if parent == "shipped" else parent and Path(parent)
    checkpoints = out.with_suffix(".checkpoints")
    bundle = run.train(run.Run(**choices, parent=start or None), checkpoints, device, workers)
    card = Card.of(bundle)
    card = replace(card, terms=[*card.terms, *terms], research_only=card.research_only or research_only)
    card = replace(card, figures=validation_figures(bundle, choices["datasets"]))
    replace(bundle, files={**bundle.files, **card.files()}).write(out)
    click.echo(card.text())
    click.echo(f"Use it with --set models.{bundle.task}={out}. {checkpoints} can be removed.")


@click.group()
def model() -> None:
    """Inspect, check and export bundles.

    MODEL is a bundle's path, or 'detector', 'segmenter', 'encoder' or 'lens' for the shipped one.
    """


@model.command()
@_model_argument
@profile_option
def card(name: str, profile: str) -> None:
    """Print a model's data, terms and figures."""
    from irispole_models.card import Card

    bundle = _bundle(name, profile)
    click.echo(f"A {bundle.task} for the {bundle.profile} profile\n{Card.of(bundle).text()}")


@model.command()
@_model_argument
@profile_option
def check(name: str, profile: str) -> None:
    """Check that a model fits the B1024 DPU, and estimate its cycles."""
    from irispole_models.networks.unet import paper_unet
    from irispole_models.quant import dpu
    from irispole_sim.evaluate.text import table

    graph = _runnable(_bundle(name, profile)).graph
    rows = {
        layer.name: {
            "Output": f"{layer.size_px}x{layer.columns}x{layer.channels}",
            "Cycles": dpu.cycles(graph, layer),
        }
        for layer in graph
    }
    total = dpu.total_cycles(graph)
    click.echo(table("Layer", rows))
    click.echo(
        f"It fits the B1024. Estimated: {total:,} cycles, {dpu.milliseconds(total):.1f} ms at 150 MHz."
    )
    paper_ms = dpu.milliseconds(dpu.total_cycles(paper_unet()))
    click.echo(
        f"Memory traffic is left out: for the paper's U-Net this gives {paper_ms:.1f} ms, "
        f"{1 - paper_ms / dpu.MEASURED_PAPER_UNET_MS:.0%} under the measured {dpu.MEASURED_PAPER_UNET_MS}."
    )


def _runnable(bundle: Bundle) -> IntegerGraph:
    from irispole_models.quant import dpu
    from irispole_models.quant.integer import IntegerGraph

    network = IntegerGraph.from_bundle(bundle)
    if problems := dpu.problems(network):
        raise IrispoleError("\n  ".join(["this network would not be one B1024 subgraph:", *problems]))
    return network


@model.command("export")
@_model_argument
@file_option
@profile_option
def export_model(name: str, out: Path, profile: str) -> None:
    """Write a model as ONNX (FILE.onnx) or as uncompiled XIR (FILE.xmodel)."""
    from irispole_models.quant.to_onnx import to_onnx
    from irispole_models.quant.to_xir import write_xir

    if out.suffix not in (".onnx", ".xmodel"):
        raise UsageError(f"--out must end in .onnx or .xmodel, not {out.name}")
    network = _runnable(_bundle(name, profile))
    new_file(out)
    if out.suffix == ".onnx":
        out.write_bytes(to_onnx(network))
    else:
        write_xir(network, out)


@model.command("compile")
@_model_argument
@file_option
@click.option("--arch", required=True, type=PATH, metavar="FILE", help="The bitstream's arch.json.")
@click.option("--compiler", default="vai_c_xir", show_default=True, metavar="COMMAND")
@profile_option
def compile_model(name: str, out: Path, arch: Path, compiler: str, profile: str) -> None:
    """Write a copy of a bundle that also holds its compiled xmodel."""
    from irispole_models.quant.compile import compiled

    bundle = _bundle(name, profile)
    _runnable(bundle)
    new_file(out)
    compiled(bundle, arch, compiler, out.parent).write(out)


@model.command()
@images_argument
@out_option
@encoding_options
@pipeline_options
def explain(inputs: tuple[Path, ...], out: Path, encoding: Encoding, **settings: Any) -> None:
    """Draw Grad-CAM pictures of what the detector looks at."""
    bundle, stills = open_pc(**settings).bundle("detector"), Stills(inputs, encoding)
    with needs_extra("train"):
        from irispole_models.train import floating, gradcam
    from irispole.results.folder import claim
    from irispole.sources.images import png
    from irispole.vision.resample import thumbnail

    network = floating.float_network(bundle)
    claim(out, "*_gradcam.png")
    for number, (path, image) in enumerate(stills):
        if image is not None:
            small = thumbnail(image)
            picture = gradcam.picture(small, gradcam.heat_maps(network, small))
            (out / f"{number:04}_{path.stem}_gradcam.png").write_bytes(png(picture))
    stills.finish(f"pictures are in {out}")


@click.group()
def dataset() -> None:
    """Make training data."""


@dataset.command("export")
@click.argument("recordings", nargs=-1, required=True, type=PATH, metavar="RECORDING...")
@out_option
@click.option("--format", "layout", type=click.Choice(["yolo", "coco"]), default="yolo", show_default=True)
@click.option(
    "--limit",
    type=click.IntRange(1, 20_000),
    default=500,
    show_default=True,
    help="Of thumbnails, and of eyes.",
)
@encoding_options
@pipeline_options
def export_dataset(
    recordings: tuple[Path, ...], out: Path, layout: str, limit: int, encoding: Encoding, **settings: Any
) -> None:
    """Turn recordings into model-labelled thumbnails, crops and masks, the most doubtful first."""
    pc = open_pc(**settings)
    from irispole.results.folder import claim
    from irispole.sources.recording import Playback, Recording
    from irispole_sim.export import FOLDERS, Export

    sources = [Recording(path, Playback(encoding=encoding)) for path in recordings]
    claim(out, *FOLDERS)
    unreadable: list[str] = []
    export = Export(pc, limit)
    for source in sources:
        export.add(source, unreadable.append)
    thumbnails, eyes = export.write(out, coco=layout == "coco")
    click.echo(
        f"{counted(thumbnails, 'thumbnail')} in {out / 'faces'}, {counted(eyes, 'eye')} in {out / 'eyes'}"
    )
    for detail in unreadable:
        complain(f"skipped {detail}")
    if unreadable:
        raise UnreadableError(f"{counted(len(unreadable), 'frame')} could not be read")
