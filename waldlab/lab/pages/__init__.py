"""The templates of the HTML pages, which need no network and run no script."""

from pathlib import Path
from typing import Any

import jinja2

from waldlab.files import replacing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("waldlab.lab", "pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: str | Path, template: str, **values: Any) -> None:
    html = _TEMPLATES.get_template(template).render(values)
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")  # a file's name may be no text
