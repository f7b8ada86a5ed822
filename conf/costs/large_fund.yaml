# Spreads, impact and borrowing fees for a fund of $10bn, without the capacity curve.
defaults: [liquidity, _self_]

aum: 1e10
capacity: []
