"""The terms that a page uses, spelled out and cited."""

import re

# Term -> what marks its use on a page (a regular expression), and its meaning.
_TERMS = {
    "1/N": ("1/N", "Equal weights in every asset, reset each month."),
    "Alpha, beta, information ratio (IR)": (
        r"Alpha|\bIR\b",
        "The intercept and slopes of a regression of monthly returns on factors, and the yearly "
        "ratio of that intercept to the residuals' volatility.",
    ),
    "Bias statistic": (
        "[Bb]ias statistic",
        "The standard deviation of returns divided by their predicted volatility. It is 1 if risk "
        "is predicted rightly, and above 1 if it is understated.",
    ),
    "Calibration slope": (
        "[Cc]alibration slope",
        "The slope of realised returns on forecasts, across assets (Lewellen, 2015). At 1, a gap "
        "in forecasts is earned in full; at 0, none of it is.",
    ),
    "CAPM, FF3, FF5, Mom": (
        r"CAPM|\bFF[35]",
        "Sets of factors: the market (mkt); with size (smb) and value (hml), as in Fama and French "
        "(1993); with profitability (rmw) and investment (cma) too, as in Fama and French (2015); "
        "and momentum (mom), as in Carhart (1997).",
    ),
    "CD": (r"\bCD\b", "Pesaran's (2004) statistic for cross-sectional dependence."),
    "Clark-West": (
        "Clark",
        "Clark and West's (2007) test of equal accuracy, where one model nests the other.",
    ),
    "cMVE": (
        "cMVE",
        "The conditionally mean-variance efficient portfolio: the inverse of the predicted "
        "covariance times the forecasts (Filipovic and Schneider, 2025).",
    ),
    "Confident-HL, Low-Confident-HL": (
        "Confident-HL",
        "Within the highest and lowest forecast groups, only the assets whose forecasts are the "
        "most, or the least, confident: by default, by |forecast| / standard error (Allena, 2023).",
    ),
    "Dawid-Sebastiani score": (
        "Dawid",
        "A score of a predicted mean and covariance together: the log determinant plus the squared "
        "standardised error (Dawid and Sebastiani, 1999).",
    ),
    "Deflated Sharpe ratio": (
        "[Dd]eflated",
        "The confidence that a Sharpe ratio is above the best that as many worthless trials would "
        "show (Bailey and López de Prado, 2014).",
    ),
    "Diebold-Mariano (DM)": (
        r"Diebold|\bDM\b",
        "Diebold and Mariano's (1995) test that two series of losses or returns have equal means.",
    ),
    "Equal-size HL": (
        "Equal-size HL|HL of equal size",
        "As many assets as Confident-HL holds, chosen by their forecasts alone (one_percent_hl).",
    ),
    "EW, VW": (r"\b[EV]W\b", "Equal-weighted; weighted by market capitalisation."),
    "Fama-MacBeth": (
        "MacBeth",
        "The mean of monthly cross-sectional slopes, with an error from their spread over time "
        "(Fama and MacBeth, 1973).",
    ),
    "GLS": (r"\bGLS\b", "Generalised least squares: each asset weighted by 1 / its own variance."),
    "HL": (
        r"\bHL\b",
        "High minus low: one unit long in the group of highest forecasts, a tenth of the assets by "
        "default, and one unit short in the lowest.",
    ),
    "Ivol, Low-Ivol-HL": (
        "Ivol",
        "Idiosyncratic volatility; and Confident-HL with it in place of the standard error.",
    ),
    "Leverage, net exposure": (
        "Leverage",
        "The sum of a portfolio's absolute weights; and the sum of its weights.",
    ),
    "Model confidence set (MCS)": (
        r"\bMCS\b",
        "The models that cannot be told from the best (Hansen, Lunde and Nason, 2011).",
    ),
    "MSE": (r"\bMSE\b", "Mean squared error."),
    "Net": (r"\bNet (?!exposure)", "After trading costs."),
    "Newey-West t": (
        "Newey",
        "An estimate over its standard error, allowing for uneven variance and for correlation "
        "over time (Newey and West, 1987). Beyond 2 either way is significant at about 5%.",
    ),
    "Omega, Sortino, upside potential": (
        "Omega",
        "Mean gains over mean losses; the mean return over the root mean square of losses; and "
        "mean gains over the same.",
    ),
    "p": (
        r"\bp(\s[=<(]|-value)",
        "How often chance alone would give a gap this large. Below 0.05 is called significant. "
        "Sharpe ratios are tested by Ledoit and Wolf's (2008) studentised block bootstrap.",
    ),
    "R-squared": (
        "R-squared",
        "One less the forecasts' squared errors over those of a benchmark, out of sample: of a "
        "forecast of zero (Gu, Kelly and Xiu, 2020), or of the historical mean (Campbell and "
        "Thompson, 2008).",
    ),
    "Rank IC": (
        r"\bIC\b",
        "The information coefficient: the rank correlation of a month's forecasts and returns.",
    ),
    "Robust": (
        "Robust",
        "The portfolio that weighs the forecasts against their errors, risk and trading costs.",
    ),
    "Sharpe ratio": ("Sharpe", "The mean excess return over its volatility, both yearly."),
    "Standard error": (
        "Standard error",
        "Of a forecast: how far it may lie from the true premium, the expected excess return. A "
        "month's return lies much further off.",
    ),
    "Turnover": ("Turnover", "Half the sum of a month's absolute trades, as a share of capital."),
}


def terms_in(text: str) -> dict[str, str]:
    """The meaning of each term that the text uses."""
    return {term: meaning for term, (mark, meaning) in _TERMS.items() if re.search(mark, text)}
