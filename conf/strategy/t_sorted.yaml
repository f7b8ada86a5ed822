# A single sort on the forecast over its standard error.
t_sorted:
  name: t_sorted
