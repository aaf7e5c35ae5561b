"""The files that ship with the product, and the one Jinja environment that renders them."""

from pathlib import Path

import jinja2

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has these directories inside the package; a checkout has them at its root.
CHECKOUT = None if (_PACKAGE / "static").is_dir() else _PACKAGE.parent.parent
STATIC = (CHECKOUT or _PACKAGE) / "static"
TEMPLATES = (CHECKOUT or _PACKAGE) / "templates"

_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render_template(template: str, /, **values: object) -> str:
    return _environment.get_template(template).render(values)
