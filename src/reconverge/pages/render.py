"""Fill a template, with every value escaped."""

import functools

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


def page(template: str, **values: object) -> str:
    return _env().get_template(template).render(values)
