"""Photos that occur twice in a set get one group, so that no split puts them on both sides."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from waldlab.datasets.annotated import Photo
from waldlab.datasets.images import read_thumbnail

_SAME_PICTURE = 0.99  # the correlation of two thumbnails


def group_copies(photos: Sequence[Photo]) -> tuple[Photo, ...]:
    """Join identical files, and the altered copies that Roboflow exports as NAME.rf.HASH.jpg."""
    paths = [Path(str(photo.source)) for photo in photos]
    sizes = {path: path.stat().st_size for path in paths}
    files_of_size = Counter(sizes.values())

    def identity(path: Path) -> Hashable:
        if ".rf." in path.name:
            return path.name.partition(".rf.")[0]
        if files_of_size[sizes[path]] == 1:  # so it need not be read
            return path
        return hashlib.sha256(path.read_bytes()).digest()

    return _grouped(photos, [identity(path) for path in paths])


def group_lookalikes(photos: Sequence[Photo]) -> tuple[Photo, ...]:
    """Join photos that show the same picture, at any size or quality. This decodes each, small."""
    from scipy import sparse  # slow to import, and only needed here

    thumbnails = [read_thumbnail(Path(str(photo.source))).ravel() for photo in photos]
    looks = np.array(thumbnails, np.float32)
    looks -= looks.mean(1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    alike = [sparse.csr_array(some @ looks.T > _SAME_PICTURE) for some in np.array_split(looks, 16)]
    _, pictures = sparse.csgraph.connected_components(sparse.vstack(alike), directed=False)
    return _grouped(photos, pictures.tolist())


def _grouped(photos: Sequence[Photo], identities: list[Hashable]) -> tuple[Photo, ...]:
    """Photos that share an identity get the name of the first of them as their group."""
    counts = Counter(identities)
    first: dict[Hashable, str] = {}
    grouped = []
    for photo, identity in zip(photos, identities, strict=True):
        group = first.setdefault(identity, photo.name)
        grouped.append(replace(photo, group=group) if counts[identity] > 1 else photo)
    return tuple(grouped)
