"""Jensen, Kelly and Pedersen's global stock characteristics."""

from pydantic import Field

from premia.core.component import File, Many, register
from premia.core.panel import Panel
from premia.core.source import Source
from premia.data.options import Stocks

# The authors' own screens: one row for each company's main ordinary share.
_FLAGS = ("obs_main", "common", "primary_sec", "exch_main")
BOOKKEEPING = (
    *("source_crsp", "size_grp", "curcd", "fx", "comp_tpci", "comp_exchg", "adjfct", "shares"),
    *("me_company", "me_lag1", "prc_local", "prc_high", "prc_low", "bidask", "ret_lag_dif"),
    *_FLAGS,
)
"""The columns of numbers in their file that are no characteristics."""


@register("jkp")
class Jkp(Stocks, Source):
    """Characteristics are known at `eom`; `ret_exc_lead1m`, the target, is excess and decimal."""

    path: File
    """Jensen, Kelly and Pedersen's stock-level file."""
    countries: Many[str] | None = Field(default=None, min_length=1)
    """Values of excntry to keep, such as [USA]; null keeps all."""
    main_shares: bool = True
    """Require obs_main, common, primary_sec and exch_main to be 1, where present."""

    def load(self, seed: int) -> Panel:
        """The raw panel; `seed` plays no part."""
        from premia.data.reading import assemble, characteristics, units
        from premia.data.reading.rows import kept_roles, read_rows
        from premia.data.tables.formats import open_table

        table = open_table(self.path, self)
        remedy = "Give Jensen, Kelly and Pedersen's stock-level file as data.path."
        date = table.require("eom", remedy=remedy)
        names = {
            "asset": table.require("id", "permno", remedy=remedy),
            "next_ret": table.require("ret_exc_lead1m", remedy=remedy),
            "ret": table.find("ret_exc"),
            "market_cap": table.find("me", "market_equity"),
            "price": table.find("prc"),
            "ivol": table.find("ivol_capm_252d", "ivol_ff3_21d", "ivol_capm_21d"),
            "dollar_volume": table.find("dolvol_126d"),
            "daily_volatility": table.find("rvol_252d"),
            "exchange": table.find("crsp_exchcd"),
            "industry": table.find("ff49"),
            "sic": table.find("sic"),
            "country": table.require("excntry", remedy=remedy) if self.countries else None,
            **{flag: table.find(flag) for flag in _FLAGS if self.main_shares},
        }
        rows = read_rows(table, [date], names | kept_roles(table, self.keep), ["country"])
        assemble.within_dates(rows, self)
        if self.countries:
            wanted = [country.lower() for country in self.countries]
            rows.keep(assemble.among(rows["country"], wanted), "not in data.countries")
        for flag in _FLAGS:
            if flag in rows:
                rows.keep(rows[flag] == 1, f"with {flag} other than 1")
        rows.sort()
        units.to_decimal(rows)
        twice = ("me",) if table.find("market_equity") else ()  # the same values by two names
        panel = assemble.assemble(rows, self, total=False)
        return characteristics.add(panel, rows, self, BOOKKEEPING + twice)
