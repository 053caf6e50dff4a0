"""What several commands do alike."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from waldlab.errors import InputError


def say(text: str) -> None:
    """Tell the user, leaving standard output to results."""
    print(text, file=sys.stderr)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be a file, is an input or is given twice."""
    replacing_any = any(path.exists() for path in outputs)
    taken = {_identity(path) for path in inputs if replacing_any and path.exists()}
    seen = set()
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file to write")
        if path.exists() and not path.is_file():  # a device or a pipe would be replaced
            raise InputError(f"{path} is not an ordinary file; name a file to write")
        above = next(filter(Path.exists, path.absolute().parents))
        if not above.is_dir():
            raise InputError(f"{path} cannot be written: {above} is not a folder")
        if path.exists() and _identity(path) in taken:
            raise InputError(f"{path} is an input, and would be overwritten")
        if path.resolve() in seen:
            raise InputError(f"{path} would be written twice")
        seen.add(path.resolve())


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say once why the first use is slow."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this processor; later runs start at once.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
