# 1/N in every asset present.
equal_weight:
  name: equal_weight
