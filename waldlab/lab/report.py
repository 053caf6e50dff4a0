"""Executed notebooks as linked HTML pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

import nbformat
from markupsafe import Markup
from nbconvert.filters import strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from waldlab.errors import InputError
from waldlab.lab.notebook import has_tag, read_notebook
from waldlab.lab.pages import write_page
from waldlab.lab.prose import Prose
from waldlab.lab.suite import WIDGET

_CODE_STYLE = HtmlFormatter(style="friendly", nobackground=True)


@dataclass(frozen=True)
class Page:
    name: str
    body: Markup
    profile: str
    seconds: float
    failure: str | None

    @property
    def title(self) -> str:
        return self._first("h1").striptags() or self.name

    @property
    def question(self) -> Markup:
        return self._first("p")

    @property
    def sections(self) -> list[tuple[str, Markup]]:
        """Each one's anchor and heading."""
        found = re.findall(r'<h2 id="([^"]*)">(.*?)</h2>', self.body)
        return [(Markup(anchor).unescape(), Markup(heading)) for anchor, heading in found]

    def _first(self, tag: str) -> Markup:
        element = re.search(rf"<{tag}\b[^>]*>(.*?)</{tag}>", self.body, re.S)
        return Markup(element[1] if element else "")


def write(folder: Path) -> Path:
    """Make a page of every notebook that was run into `folder`, and return their index.html."""
    notebooks = dict(_executed_in(folder))
    pages = []
    for name, notebook in notebooks.items():
        run = notebook.metadata.papermill
        prose = Prose(Path(run.input_path).parent, folder, notebooks)
        page = Page(
            name=name,
            body=Markup("\n".join(_cells(notebook, prose))),
            profile=run.parameters.get("profile", "quick"),
            seconds=run.get("duration") or 0,
            failure=notebook.metadata.waldlab.failure,
        )
        pages.append(page)

    css = Markup(_CODE_STYLE.get_style_defs(".highlight"))
    for page in pages:
        path = folder / f"{page.name}.html"
        write_page(path, "chapter.html", page=page, pages=pages, code_css=css)
    write_page(folder / "index.html", "index.html", pages=pages)
    return folder / "index.html"


def _executed_in(folder: Path) -> Iterator[tuple[str, nbformat.NotebookNode]]:
    """The notebooks that `running` saved there, by name. The folder may hold others too."""
    for path in sorted(folder.glob("[!.]*.ipynb")):
        try:
            notebook = read_notebook(path)
        except InputError:
            continue
        if "failure" in notebook.metadata.get("waldlab", {}):
            yield path.stem, notebook


def _cells(notebook: nbformat.NotebookNode, prose: Prose) -> Iterator[str]:
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and not has_tag(cell, "papermill-error-cell-tag"):
            yield prose.html(cell.source, cell.get("attachments"))
        elif cell.cell_type == "code" and cell.source.strip():
            anchor = ' id="failure"' if cell.metadata.papermill.get("exception") else ""
            code = highlight(cell.source, PythonLexer(), _CODE_STYLE)
            yield f'<div class="code"{anchor}>{code}</div>'
            for output in cell.outputs:
                yield f'<div class="output">{_output(output, prose)}</div>'


def _output(output: nbformat.NotebookNode, prose: Prose) -> str:
    """The best form of an output that needs no script."""
    if output.output_type == "error":
        traceback = strip_ansi("\n".join(output.traceback))
        return f'<pre class="failure">{escape(traceback)}</pre>'
    shown = output.get("data", {})
    text = output.get("text") or shown.get("text/plain", "")
    for kind in "image/png", "image/jpeg":
        if kind in shown:
            return f'<img src="data:{kind};base64,{shown[kind].strip()}" alt="{escape(text)}">'
    if markdown := shown.get("text/markdown") or shown.get("text/latex"):
        return prose.html(markdown)
    if html := shown.get("text/html") or shown.get("image/svg+xml"):
        return html
    if WIDGET in shown:
        return '<p class="note">A live control stands here in JupyterLab.</p>'
    return f"<pre>{escape(strip_ansi(text))}</pre>"
