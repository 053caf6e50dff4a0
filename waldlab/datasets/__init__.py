"""Images, boxes, annotated sets and their readers, and the sample set."""

from waldlab.datasets.annotated import Dataset, Photo, check_photos
from waldlab.datasets.catalogue import require
from waldlab.datasets.images import image_files, read_colour, read_grey
from waldlab.datasets.readers import load_backgrounds, load_dataset
from waldlab.datasets.sample import sample_backgrounds, sample_patches, sample_photo, sample_set

__all__ = [
    "Dataset",
    "Photo",
    "check_photos",
    "image_files",
    "load_backgrounds",
    "load_dataset",
    "read_colour",
    "read_grey",
    "require",
    "sample_backgrounds",
    "sample_patches",
    "sample_photo",
    "sample_set",
]
