"""A notebook's Markdown as HTML, with formulas as MathML and links that work in the report."""

import os
import re
from collections.abc import Collection
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


class Prose(IPythonRenderer):
    """For a notebook in `source_folder`, whose page lies in `folder` beside the named `pages`."""

    def __init__(self, source_folder: Path, folder: Path, pages: Collection[str] = ()) -> None:
        super().__init__(escape=False, embed_images=True, path=str(source_folder))
        self.source_folder = source_folder
        self.folder = folder
        self.pages = pages

    def html(self, markdown: str, attachments: dict[str, Any] | None = None) -> str:
        self.attachments = attachments or {}
        return MarkdownWithMath(renderer=self).render(markdown)

    def block_html(self, html: str) -> str:
        # Embedding closes every open tag, which would leave a folded answer outside its fold.
        return super().block_html(html) if "<img" in html else f"{html}\n"

    def inline_html(self, html: str) -> str:
        return super().inline_html(html) if "<img" in html else html

    def heading(self, text: str, level: int, **_: Any) -> str:
        anchor = escape(Markup(text).striptags().replace(" ", "-"))  # as JupyterLab names it
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """A link to a notebook leads to its page. One that would lead nowhere is plain text."""
        parts = urlsplit(url)
        if parts.scheme or parts.netloc or not parts.path:
            return super().link(text, url, title)
        path = self._from_page(self.source_folder / unquote(parts.path))
        if path is None:
            return text
        return super().link(text, parts._replace(path=quote(path)).geturl(), title)

    def _from_page(self, target: Path) -> str | None:
        if target.suffix == ".ipynb":
            return f"{target.stem}.html" if target.stem in self.pages else None
        return Path(os.path.relpath(target, self.folder)).as_posix() if target.exists() else None


def _mathml(latex: str, display: str) -> str:
    # The converter knows `aligned` only as `align*`, and lacks \arg.
    known = re.sub(r"(\\(?:begin|end))\{align(?:ed)?\}", r"\1{align*}", latex)
    known = re.sub(r"\\arg(?![a-z])", r"\\operatorname{arg}", known)
    try:
        return convert(known, display=display)
    except Exception:  # its errors share no base class; a bad formula must not cost the report
        return f'<code class="formula">{escape(latex)}</code>'
