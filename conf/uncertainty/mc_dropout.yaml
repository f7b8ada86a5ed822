# Allena's errors for networks (eq. 18-22). Their intervals are too narrow: see docs/networks.md.
name: mc_dropout
draws: 100 # dropout masks, each shared by all stocks
