"""The model file: versioned JSON that is checked as it is read (docs/model-format.md)."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from waldlab.detection.classifier import Classifier
from waldlab.detection.heads import Heads
from waldlab.detection.ladder import Ladder
from waldlab.detection.pyramid import Search
from waldlab.errors import InputError
from waldlab.features import family_from
from waldlab.files import replacing

if TYPE_CHECKING:
    from waldlab.detection.detector import Detector

FORMAT, VERSION = "waldlab model", 1
BUNDLED = Path(__file__).parents[1] / "models"
MAX_BYTES = 64 << 20
ARRAYS = "features", "votes", "floors", "ceilings"


def write(detector: "Detector", path: str | Path) -> None:
    classifier, ladder = detector.classifier, detector.ladder
    heads = {name: np.asarray(table).tolist() for name, table in detector.heads.tables.items()}
    content = {
        "format": FORMAT,
        "version": VERSION,
        "about": detector.about,
        "family": classifier.family.to_dict(),
        "box": [float(side) for side in detector.box],
        "search": detector.search.to_dict(),
        "cutoff": int(detector.cutoff),
        "threshold": float(detector.threshold),
        **{name: getattr(classifier, name).tolist() for name in ARRAYS},
        "heads": heads,
        "ladder": ladder and {"rungs": ladder.rungs.tolist(), "losses": ladder.losses.tolist()},
    }
    compact = json.JSONEncoder(separators=(",", ":")).encode
    lines = (f'"{key}":{compact(value)}' for key, value in content.items())
    with replacing(path) as draft:
        draft.write_text("{" + ",\n".join(lines) + "}\n", encoding="utf-8")


def locate(model: str | Path) -> Path:
    """A bundled model's file if `model` is its name, or else `model` as a path."""
    bundled = {path.stem: path for path in sorted(BUNDLED.glob("*.json"))}
    if model in bundled:
        return bundled[str(model)]
    if not Path(model).exists():
        names = ", ".join(bundled)
        raise InputError(f"{model}: no such model file; the bundled models are {names}")
    return Path(model)


def read(model: str | Path, build: Callable[..., "Detector"]) -> "Detector":
    path = locate(model)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than {MAX_BYTES >> 20} MB, so not a model")
        return build(**_parts(json.loads(path.read_bytes())))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path}: damaged model: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a waldlab model: {error}") from error


def _parts(content: Any) -> dict[str, Any]:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("not a waldlab model")
    if content["version"] != VERSION:
        raise InputError(f"model format {content['version']!r}; this waldlab reads {VERSION}")
    family = family_from(content["family"])
    return {
        "classifier": Classifier(family, *(content[name] for name in ARRAYS)),
        "box": tuple(map(float, content["box"])),
        "search": Search.from_dict(content["search"]),
        "cutoff": int(content["cutoff"]),
        "threshold": float(content["threshold"]),
        "heads": Heads({name: np.array(table) for name, table in content["heads"].items()}),
        "ladder": Ladder(**content["ladder"]) if content.get("ladder") else None,
        "about": dict(content["about"]),
    }
