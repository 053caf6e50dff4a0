"""The stored figures, tables and findings of a chapter's full profile."""

import json
import re
import shutil
from base64 import b64encode
from pathlib import Path

from waldlab.files import replacing

_LINKED = re.compile(r"!\[([\w-]+)\]\(\1\.png\)")
_EMBEDDED = re.compile(r"!\[([\w-]+)\]\(data:image/png;base64,[^)]*\)")


class Results:
    """A folder of PNG and CSV files, and a README.md that shows them in order."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = folder / "results.json"
        self.entries: dict[str, str] = {}  # Markdown, by name
        if self.index.is_file():
            self.entries = json.loads(self.index.read_bytes())

    def add(self, name: str, markdown: str, files: dict[str, bytes], heading: str) -> None:
        self.entries[name] = markdown
        page = "\n\n".join([heading, *self.entries.values()]) + "\n"
        index = json.dumps(self.entries, indent=1, ensure_ascii=False) + "\n"
        files = {**files, "README.md": page.encode(), self.index.name: index.encode()}
        for file, content in files.items():
            with replacing(self.folder / file) as draft:
                draft.write_bytes(content)

    def embedded(self, name: str) -> str:
        """An entry as Markdown that carries its picture, to be shown anywhere."""

        def embed(link: re.Match[str]) -> str:
            picture = b64encode((self.folder / f"{link[1]}.png").read_bytes()).decode()
            return f"![{link[1]}](data:image/png;base64,{picture})"

        return _LINKED.sub(embed, self.entries[name])

    def clear(self) -> None:
        """Remove what was stored here, and nothing else."""
        if not self.entries:
            return
        files = [f"{name}{suffix}" for name in self.entries for suffix in (".png", ".csv")]
        for file in *files, "README.md", self.index.name:
            (self.folder / file).unlink(missing_ok=True)
        self.entries = {}

    def publish(self, folder: Path) -> None:
        """Take the place of the results in another folder."""
        if self.entries:
            Results(folder).clear()
            shutil.copytree(self.folder, folder, dirs_exist_ok=True)


def linked(markdown: str, folder: str) -> str:
    """Undo `Results.embedded`: point at the pictures in `folder` instead of carrying them."""
    return _EMBEDDED.sub(lambda image: f"![{image[1]}]({folder}/{image[1]}.png)", markdown)
