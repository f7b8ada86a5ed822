"""Takes paths and addresses out of all that leaves the machine."""

import html
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from premia.core.labels import placeless


class Censor:
    """Knows a job's paths and addresses from its config, and finds them in any text."""

    def __init__(self, config: Mapping[str, Any], folder: Path) -> None:
        self._instead: dict[str, str] = {}
        for place in (Path.home(), Path.cwd(), folder.absolute()):
            self._learn(f"{place}{os.sep}", "")
        self.config = self._public("", config)
        longest_first = sorted(self._instead, key=len, reverse=True)
        self._places = re.compile("|".join(map(re.escape, longest_first)))

    def text(self, text: str) -> str:
        """Plain text, HTML or SVG, with each path cut to its last part."""
        return self._places.sub(lambda found: self._instead[found[0]], text)

    def _public(self, key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: self._public(str(name), item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._public(key, item) for item in value]
        if not isinstance(value, str | Path) or not str(value):
            return value
        given = str(value)
        public = placeless(key, given)
        if public == given and not os.path.lexists(given):
            return given
        path = Path(given).expanduser() if given.startswith("~/") else Path(given)
        for spelling in (given, str(path.absolute()), os.path.realpath(path)):
            self._learn(spelling, public)
        if path.suffix:
            self._learn(path.name, public)
        return public

    def _learn(self, private: str, public: str) -> None:
        if private.isalpha() or len(private) <= len("../"):  # these are in ordinary sentences too
            return
        for spelling in (_as_in_templates, html.escape, _as_in_json, str):
            self._instead[spelling(private)] = spelling(public)


def _as_in_templates(text: str) -> str:
    return html.escape(text).replace("&#x27;", "&#39;").replace("&quot;", "&#34;")


def _as_in_json(text: str) -> str:
    return json.dumps(text)[1:-1]
