"""Hydra's config groups. Any Hydra app can search them, as `pkg://premia.conf`."""

from premia.api.options import store_options

store_options()
