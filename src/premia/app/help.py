"""`premia --help`: the groups, and each chosen setting with its value and its meaning."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from hydra.core.object_type import ObjectType
from omegaconf import DictConfig
from pydantic.fields import FieldInfo

from premia.api.catalog import CONF, choose
from premia.api.composition import Composer
from premia.api.options import SECTION_GROUP
from premia.api.resolution import interpolated
from premia.core.component import REGISTRY, SECTIONS, TARGET, Settings, is_searched
from premia.core.descriptions import descriptions

WIDTH, VALUE_WIDTH = 100, 32
PAGE = """\
Risk premiums with standard errors, and portfolios on top.

  premia                                     simulated data, lasso, five sorts
  premia data=file data.path=panel.parquet data.returns=excess
  premia model=nn3 'strategy=[hl,cmve]'      choose components
  premia -m model=ols,lasso seed=1,2         a sweep
  premia -m ... hydra/launcher=joblib        in parallel; or ray, submitit_slurm
  premia --repeat outputs/runs/TIME          a stored run again
  premia model=nn3 --help                    the settings of another choice

== Groups (group=option) ==

{groups}

== Settings (key=value) ==

{settings}

See also premia-compare, premia-check, premia-dashboard and premia --hydra-help."""


def help_page(session: Composer, config: DictConfig) -> str:
    """The page for the job that `config` describes."""
    groups = [
        textwrap.fill(f"{group}: {', '.join(options)}", WIDTH, subsequent_indent="  ")
        for group in session.listed("", ObjectType.GROUP)
        if group not in ("hydra", SECTION_GROUP)
        and (options := session.listed(group, ObjectType.CONFIG))
    ]
    lines = [line for key, node in interpolated(config).items() for line in _top_level(key, node)]
    return PAGE.format(groups="\n".join(groups), settings="\n".join(lines))


def _top_level(key: str, node: Any) -> Iterator[str]:
    if key == "strategy" and isinstance(node, Mapping):
        yield "strategy:"
        for name, rule in node.items():
            yield from _described(name, rule, _schema(key, rule), depth=1)
    elif schema := _schema(key, node):
        yield from _described(key, node, schema, depth=0)
    elif isinstance(node, Mapping):
        yield f"{key}:"
        yield from (_line(name, value, _comment(name), depth=1) for name, value in node.items())
    else:
        yield _line(key, node, _comment(key), depth=0)


def _schema(group: str, node: Any) -> type[Settings] | None:
    if group in REGISTRY and isinstance(node, Mapping) and {"name", TARGET} & node.keys():
        return choose(group, node)[0]
    return SECTIONS.get(group)


def _described(key: str, node: Any, schema: type[Settings] | None, depth: int) -> Iterator[str]:
    if schema is None or not isinstance(node, Mapping):
        yield _line(key, node, "", depth)
        return
    yield _commented(f"{'  ' * depth}{key}:", _summary(schema.__doc__))
    meanings = descriptions(schema)
    for name, value in node.items():
        field = schema.model_fields.get(name)
        inner = field and field.default
        if isinstance(inner, Settings) and name not in SECTIONS:
            yield from _described(name, value, type(inner), depth + 1)
        else:
            yield _line(name, value, _meaning(meanings[name], field) if field else "", depth + 1)


def _meaning(description: str, field: FieldInfo) -> str:
    parts = [_summary(description)]
    if get_origin(field.annotation) is Literal:
        parts.append(f"One of {', '.join(map(str, get_args(field.annotation)))}.")
    if is_searched(field):
        parts.append("A list is searched.")
    return " ".join(parts)


def _summary(docstring: str | None) -> str:
    return " ".join((docstring or "").partition("\n\n")[0].split())


def _comment(key: str) -> str:
    """The meaning of a key that no class holds: the comment beside it in conf/config.yaml."""
    found = re.search(rf"^ *{re.escape(key)}: .*# (.*)$", (CONF / "config.yaml").read_text(), re.M)
    return found[1] if found else ""


def _line(key: str, value: Any, meaning: str, depth: int) -> str:
    text = value if isinstance(value, str) else json.dumps(value).replace('"', "")
    return _commented(f"{'  ' * depth}{key}: {text}", meaning)


def _commented(setting: str, meaning: str) -> str:
    comments = [f"# {line}" for line in textwrap.wrap(meaning, WIDTH - VALUE_WIDTH - 2)]
    margin = "\n" + " " * VALUE_WIDTH
    if comments and len(setting) < VALUE_WIDTH:
        return setting.ljust(VALUE_WIDTH) + margin.join(comments)
    return margin.join([setting, *comments])
