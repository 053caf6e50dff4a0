"""Downloading a public set, so that it appears in the data folder whole or not at all."""

import gzip
import shutil
import tarfile
import zlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO
from urllib.request import urlopen

import numpy as np

from waldlab.datasets.catalogue import PublicSet, Source, is_present
from waldlab.datasets.images import image_files, read_grey
from waldlab.datasets.readers import load_dataset
from waldlab.errors import InputError

GITHUB = "https://codeload.github.com"
MAX_BYTES = 20 * 10**9  # of one archive, unpacked
Progress = Callable[[int], object]  # is told how many more bytes have arrived


def fetch(
    public: PublicSet,
    data_folder: str | Path,
    progress: Progress = lambda count: None,
    mirror: str = GITHUB,
) -> Path:
    """Download, unpack and check a set. One that is already there is left as it is."""
    target = Path(data_folder, public.name)
    if is_present(data_folder, public.name):
        return target
    url = mirror
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".fetching-", dir=target.parent) as scratch:
            draft = Path(scratch, "set")
            draft.mkdir()
            for source in public.sources:
                url = f"{mirror.rstrip('/')}/{source.repository}/tar.gz/{source.commit}"
                _download(url, source, draft, progress)
            _check(public, draft)
            if target.suffix == ".npz":
                draft = _stacked(draft)
            if target.is_dir():
                target.rmdir()
            draft.rename(target)
    except EOFError:
        raise InputError(f"{public.name}: not fetched from {url}: the download broke off") from None
    except (OSError, HTTPException, tarfile.TarError, zlib.error, ValueError) as error:
        raise InputError(f"{public.name}: not fetched from {url}: {error}") from error
    return target


def _download(url: str, source: Source, draft: Path, progress: Progress) -> None:
    """Copy out the wanted plain files as they arrive. Links, owners and modes are not restored."""
    with (
        urlopen(url, timeout=60) as response,
        gzip.open(response) as stream,
        tarfile.open(fileobj=stream, mode="r|") as archive,
    ):
        if archive.pax_headers.get("comment") != source.commit:  # where git writes the commit
            raise ValueError(f"the archive is not of commit {source.commit}")
        for member in archive:
            if member.offset_data + member.size > MAX_BYTES:
                raise ValueError(f"the archive unpacks to over {MAX_BYTES // 10**9} GB")
            place = _place(member.name.partition("/")[2], source)
            if member.isfile() and place and (content := archive.extractfile(member)):
                _save(content, draft, place)
            progress(member.size)
        while stream.read(2**18):  # gzip compares its checksum at the very end
            pass


def _save(content: IO[bytes], draft: Path, place: PurePosixPath) -> None:
    path = (draft / place).resolve()
    if not path.is_relative_to(draft.resolve()):
        raise ValueError(f"{str(place)!r} would land outside the set's folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)


def _place(name: str, source: Source) -> PurePosixPath | None:
    """Where a file of the repository goes in the set, if it is wanted."""
    for origin, folder in source.places.items():
        if name == origin:
            return PurePosixPath(folder, PurePosixPath(name).name)
        below = name.removeprefix(origin)
        if origin.endswith("/") and below != name and (source.nested or "/" not in below):
            return PurePosixPath(folder, below)
    return None


def _check(public: PublicSet, draft: Path) -> None:
    if (count := len(image_files([draft]))) < public.images:
        raise ValueError(f"it has {count} images, where at least {public.images} are expected")
    if public.label:
        load_dataset(draft, public.label)


def _stacked(draft: Path) -> Path:
    """One array for each subfolder of equally sized images."""
    stacks = {
        folder.name: np.stack([read_grey(path) for path in image_files([folder])])
        for folder in draft.iterdir()
    }
    packed = draft.with_suffix(".npz")
    np.savez_compressed(packed, allow_pickle=False, **stacks)
    return packed
