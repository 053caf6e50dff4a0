"""COCO: one JSON file a set."""

from itertools import chain
from pathlib import Path

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import flagged, stated_size

NAME = "COCO"


def holds_objects(content: dict) -> bool:
    """COCO keeps its captions beside its objects, in files of the same outline."""
    if not {"images", "annotations"} <= content.keys():
        return False
    return not any("caption" in item for item in content["annotations"][:1])


def read(path: Path, content: dict) -> list[Annotation]:
    labels = {str(item["id"]): str(item["name"]) for item in content.get("categories") or []}
    by_id = {str(image["id"]): _annotation(path, image) for image in content["images"]}
    if len(by_id) < len(content["images"]):
        raise ValueError("two images have the same id")
    for item in content["annotations"]:
        image = str(item["image_id"])
        if image not in by_id:
            raise ValueError(f"an annotation is for image {image}, which is not among the images")
        by_id[image].marks.append(_mark(item, labels))
    return list(by_id.values())


def _annotation(path: Path, image: dict) -> Annotation:
    if not image.get("file_name"):
        raise ValueError(f"image {image['id']} has no file_name")
    size = stated_size(image.get("width"), image.get("height"))
    return Annotation(NAME, path, str(image["file_name"]), size=size)


def _mark(item: dict, labels: dict[str, str]) -> Mark:
    if item.get("bbox"):
        edges = Edges.from_corner(item["bbox"])
    else:
        edges = Edges.from_points(chain(*item["segmentation"]))
    category = str(item.get("category_id", ""))
    attributes = dict(item.get("attributes") or {})
    ignore = flagged(item.items()) or flagged(attributes.items())
    return Mark(labels.get(category, category), edges, ignore)
