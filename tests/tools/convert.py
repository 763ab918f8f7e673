"""Takes an export through the labelling tools' libraries: convert.py EXPORT COCO_EXPORT OUT.

It runs in those libraries' own venv, and knows nothing of irispole.
"""

import json
import os
import shutil
import sys
from pathlib import Path

export, coco_export, out = map(Path, sys.argv[1:])
os.environ["LOCAL_FILES_DOCUMENT_ROOT"] = str(export)  # the SDK reads it when it is imported

import datumaro  # noqa: E402
import numpy as np  # noqa: E402
from label_studio_sdk.converter import Converter, brush  # noqa: E402
from label_studio_sdk.converter.imports.yolo import convert_yolo_to_ls  # noqa: E402
from label_studio_sdk.label_interface import LabelInterface  # noqa: E402
from pycocotools import mask as coco_masks  # noqa: E402


def through_datumaro(source, source_format, name, target_format, **options):
    dataset = datumaro.Dataset.import_from(str(source), source_format)
    if target_format == "yolo_ultralytics":  # which insists on two splits, and deals pictures out at random
        dataset.transform("random_split", splits=[("train", 0.5), ("val", 0.5)], seed=1)
    dataset.export(str(out / name), target_format, save_media=True, **options)


def saved_by_label_studio(tasks_file, interface):
    """As its server keeps the tasks, once they have passed its checks."""
    tasks = json.loads(tasks_file.read_text())
    for number, task in enumerate(tasks, 1):
        task["id"] = number
        for annotation in task["annotations"]:
            assert LabelInterface(interface).validate_annotation(annotation)
            annotation |= {"id": number, "completed_by": 1}
    return tasks


def through_label_studio(tasks, interface, name, target_format):
    (out / "tasks.json").write_text(json.dumps(tasks))
    (out / name).mkdir()
    Converter(interface, str(out)).convert(
        str(out / "tasks.json"), str(out / name), target_format, is_dir=False
    )


faces, eyes, for_label_studio = export / "faces", export / "eyes", export / "label-studio"
through_datumaro(faces, "yolo", "faces-cvat-yolo11", "yolo")
through_datumaro(faces, "yolo", "faces-cvat-ultralytics", "yolo_ultralytics")
through_datumaro(faces, "yolo", "faces-cvat-xml", "cvat")
through_datumaro(coco_export / "faces", "coco_instances", "faces-cvat-coco", "coco_instances")
through_datumaro(faces, "yolo", "faces-cvat-voc", "voc_detection", label_map="source")
through_datumaro(eyes, "coco_instances", "eyes-cvat-coco", "coco_instances")
through_datumaro(eyes, "coco_instances", "eyes-cvat-masks", "voc_instance_segmentation", label_map="source")

# Roboflow's COCO has the same runs, but compressed.
shutil.copytree(out / "eyes-cvat-coco", out / "eyes-compressed-coco")
(file,) = (out / "eyes-compressed-coco/annotations").iterdir()
content = json.loads(file.read_text())
for note in content["annotations"]:
    runs = note["segmentation"]
    runs["counts"] = coco_masks.frPyObjects(runs, *runs["size"])["counts"].decode()
file.write_text(json.dumps(content))

interface = (for_label_studio / "faces.xml").read_text()
tasks = saved_by_label_studio(for_label_studio / "faces.json", interface)
through_label_studio(tasks, interface, "faces-ls-coco", "COCO_WITH_IMAGES")
through_label_studio(tasks, interface, "faces-ls-voc", "VOC")
through_label_studio(tasks, interface, "faces-ls-json", "JSON")
shutil.copytree(faces / "images", out / "faces-ls-json/images")
convert_yolo_to_ls(str(faces), str(out / "yolo.json"), image_root_url="/data/local-files/?d=faces/images")
tasks = saved_by_label_studio(out / "yolo.json", interface)
through_label_studio(tasks, interface, "faces-ls-yolo", "YOLO_WITH_IMAGES")

interface = (for_label_studio / "eyes.xml").read_text()
tasks = saved_by_label_studio(for_label_studio / "eyes.json", interface)
for result in (result for task in tasks for result in task["annotations"][0]["result"]):
    pixels = brush.decode_rle(result["value"]["rle"]).reshape(result["original_height"], -1, 4)
    result["value"]["rle"] = brush.mask2rle(np.ascontiguousarray(pixels[..., 3]))
through_label_studio(tasks, interface, "eyes-ls-json", "JSON")
shutil.copytree(eyes / "images", out / "eyes-ls-json/images")
