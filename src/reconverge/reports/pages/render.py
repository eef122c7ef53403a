"""Fill a template, with every value escaped."""

import base64
import functools
from importlib import resources

import jinja2


@functools.cache
def _env() -> jinja2.Environment:
    env = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    env.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return env


@functools.cache
def modules() -> dict[str, str]:
    """Each of scripts/ as a data URL, so that they can import each other within one file."""
    scripts = sorted((resources.files(__package__) / "scripts").iterdir(), key=lambda f: f.name)
    return {
        script.name.removesuffix(".js"): "data:text/javascript;base64,"
        + base64.b64encode(script.read_bytes()).decode()
        for script in scripts
    }


def page(template: str, **values: object) -> str:
    return _env().get_template(template).render(values)
