"""Hydra's config groups. Any Hydra app can search them, as `pkg://premia.conf`."""

from hydra.core.config_store import ConfigStore

# A launcher hands its workers the store as the command filled it.
if "uncertainty" not in ConfigStore.instance().repo:
    from premia.api.options import store_options

    store_options()
