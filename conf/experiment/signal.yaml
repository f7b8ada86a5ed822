# @package _global_
# Does a column add anything? `premia experiment=signal signal=COLUMN`, on the data and the model
# that you choose. See docs/research.md.
defaults:
  - override /strategy: [hl]

signal: ""
