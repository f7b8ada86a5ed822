"""Every setting's default and meaning as Markdown, from the classes that validate them."""

import json
from typing import Literal, get_args, get_origin

from premia import api
from premia.api.catalog import CONF, presets
from premia.api.nodes import MISSING, defaults
from premia.core.component import REGISTRY, SECTIONS, Settings, followed_key, is_searched
from premia.core.descriptions import descriptions

BOUNDS = {"gt": "Above", "ge": "At least", "lt": "Below", "le": "At most"}


def settings_reference():
    """A section for the run's own keys, for each section of settings and for each group."""
    api.load_builtins()
    api.load_plugins()

    parts = ["\n## The run's own keys", _yaml(CONF / "config.yaml")]
    for key, schema in sorted(SECTIONS.items()):
        parts += [f"## {key}", _summary(schema), _table(schema, key), *_presets(key)]
    for group, options in sorted(REGISTRY.items()):
        parts.append(f"## {group}")
        for name, option in sorted(options.items()):
            prefix = f"strategy.{name}" if group == "strategy" else group
            parts += [f"### {group}={name}", _summary(option), _table(option, prefix)]
        parts += _presets(group)
    return "\n\n".join([*parts, "## experiment", *_presets("experiment")]) + "\n"


def _summary(schema):
    return schema.__doc__.partition("\nAttributes\n")[0].partition("\nExamples\n")[0]


def _table(schema, prefix):
    rows = list(_rows(schema, prefix))
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]) if rows else ""


def _rows(schema, prefix):
    meanings, values = descriptions(schema), defaults(schema)
    for key, field in schema.model_fields.items():
        followed = followed_key(field)
        if isinstance(field.default, Settings) and not followed:
            yield from _rows(type(field.default), f"{prefix}.{key}")
            continue
        default = f"as `{followed}`" if followed else _as_typed(values[key])
        meaning = " ".join([*meanings[key].split(), *_allowed(field)]).replace("|", r"\|")
        yield f"| `{prefix}.{key}` | {default} | {meaning} |"


def _as_typed(value):
    return "required" if value == MISSING else "`" + json.dumps(value).replace('"', "") + "`"


def _allowed(field):
    if get_origin(field.annotation) is Literal:
        yield f"One of {', '.join(map(_as_typed, get_args(field.annotation)))}."
    for limit in field.metadata:
        for bound, words in BOUNDS.items():
            if getattr(limit, bound, None) is not None:
                yield f"{words} {getattr(limit, bound):g}."
    if is_searched(field):
        yield "A list is searched."


def _presets(group):
    for name in presets(group):
        yield from (f"### {group}={name}", _yaml(CONF / group / f"{name}.yaml"))


def _yaml(path):
    return f"```yaml\n{path.read_text('utf-8')}```"
