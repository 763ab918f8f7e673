"""YOLO: a text file for each picture, as Ultralytics, Darknet and Label Studio lay it out."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from irispole.core.errors import UsageError
from irispole.core.geometry import Box
from irispole.core.text import read_text, read_yaml
from irispole_models.data.labels.pictures import pictures_in
from irispole_models.data.labels.shapes import FRACTIONS, LabelledPicture, Shape, class_name
from irispole_models.data.names import plain_name
from irispole_models.data.splits import SPLITS

_CLASS_FILES = ("data.yaml", "classes.txt", "obj.names")


def class_files(root: Path) -> list[Path]:
    files = [root / name for name in _CLASS_FILES if (root / name).is_file()]
    for one, other in itertools.combinations(files, 2):
        classes, others = _classes(one), _classes(other)
        if classes != others and set(classes.values()) == set(others.values()):
            raise UsageError(f"{one} and {other} number the classes differently; remove the outdated one")
    return files


def _classes(file: Path) -> dict[float, str]:
    if file.suffix.lower() not in (".yaml", ".yml"):
        return {number: class_name(name) for number, name in enumerate(read_text(file).strip().splitlines())}
    description = read_yaml(file)
    names = description.get("names") if isinstance(description, dict) else None
    if not isinstance(names, list | dict):
        raise UsageError(f"{file}: 'names' must list the classes")
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    try:
        return {float(number): class_name(name) for number, name in numbered}
    except (TypeError, ValueError):
        raise UsageError(f"{file}: 'names' must give each class's number, and then its name") from None


def read(class_file: Path) -> Iterator[LabelledPicture]:
    root, classes = class_file.parent, _classes(class_file)
    has_keypoints = class_file.suffix.lower() in (".yaml", ".yml") and "kpt_shape" in read_yaml(class_file)
    for image, file in _label_files(root).items():
        # By the format's convention, a picture with no label file shows nothing.
        lines = read_text(file).splitlines() if file else []
        shapes = (
            _shape(line, classes, has_keypoints, f"{file}, line {number}")
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
        yield LabelledPicture(image, tuple(shapes), class_file)


def _label_files(root: Path) -> dict[Path, Path | None]:
    images = pictures_in(root)
    # A trainer leaves its own plots beside a dataset.
    images = [image for image in images if _is_below(image.relative_to(root), "images")] or images
    if not images:
        raise UsageError(f"{root} holds no images; export with images, or copy them into {root / 'images'}")
    # Labels that were exported without their pictures are laid out and named as the tool pleases.
    texts = defaultdict(list)
    for file in sorted(root.rglob("*.txt")):
        if _is_below(file.relative_to(root), "labels"):
            texts[plain_name(file.stem)].append(file)
    namesakes = Counter(plain_name(image.stem) for image in images)
    files: dict[Path, Path | None] = {}
    for image in images:
        name = plain_name(image.stem)
        named = texts[name] if namesakes[name] == 1 else []
        if len(named) > 1:
            raise UsageError(
                f"{image} has both {named[0]} and {named[1]} for labels; remove the outdated ones"
            )
        files[image] = named[0] if named else next(filter(Path.is_file, _usual_places(root, image)), None)
    labelled = {image.parent for image, file in files.items() if file}
    for image in images:
        folder = _usual_places(root, image)[0].parent
        if not labelled or (image.parent not in labelled and not folder.is_dir()):
            state = "holds none of them" if folder.is_dir() else "is missing"
            raise UsageError(f"the pictures in {image.parent} have no labels: the folder {folder} {state}")
    return files


def _is_below(file: Path, folder: str) -> bool:
    """Or below one of Darknet's, which hold both pictures and labels."""
    return any(name == folder or name.startswith("obj_") for name in file.parts[:-1])


def _usual_places(root: Path, image: Path) -> list[Path]:
    """With any one `images` folder called `labels`, or else beside the picture."""
    parts = image.relative_to(root).with_suffix(".txt").parts
    depths = [depth for depth, folder in enumerate(parts) if folder == "images"]
    return [*(root.joinpath(*parts[:n], "labels", *parts[n + 1 :]) for n in depths), root.joinpath(*parts)]


def _shape(line: str, classes: Mapping[float, str], has_keypoints: bool, where: str) -> Shape:
    try:
        number, *values = map(float, line.replace(",", ".").split())
    except ValueError:
        raise UsageError(f"{where}: expected numbers, found {line.strip()!r}") from None
    if number not in classes:
        raise UsageError(f"{where}: the dataset names no class {number:g}")
    if has_keypoints or len(values) == 5:  # a fifth value is a score, or CVAT's track
        values = values[:4]
    if len(values) < 4 or len(values) % 2 or not all(-0.5 <= value <= 1.5 for value in values):
        raise UsageError(f"{where}: expected 'class x y width height', as fractions of the picture")
    try:
        if len(values) == 4:
            return Shape.boxed(classes[number], Box.around(*values), FRACTIONS)
        return Shape.outlined(classes[number], values, FRACTIONS)
    except ValueError as error:
        raise UsageError(f"{where}: {error}") from None


def write(root: Path, classes: Sequence[str], pictures: Sequence[LabelledPicture]) -> None:
    """For pictures in `root/images`. Label Studio wants no folders there, so lists hold the splits."""
    (root / "labels").mkdir()
    for picture in pictures:
        boxes = ((classes.index(shape.label), shape.box) for shape in picture.shapes if shape.box)
        lines = (f"{kind} {box.x:.5f} {box.y:.5f} {box.width:.5f} {box.height:.5f}" for kind, box in boxes)
        _write_lines(root / "labels" / f"{picture.image.stem}.txt", list(lines))
    lists = {}
    for split in SPLITS:
        if names := [f"./images/{picture.image.name}" for picture in pictures if picture.split == split]:
            lists[split] = f"{split}.txt"
            _write_lines(root / lists[split], names)
    _write_lines(root / "classes.txt", classes)
    # CVAT takes any other key, such as `nc`, for a split.
    description = {**lists, "names": dict(enumerate(classes))}
    (root / "data.yaml").write_text(yaml.safe_dump(description, sort_keys=False), encoding="utf-8")


def _write_lines(file: Path, lines: Sequence[str]) -> None:
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
