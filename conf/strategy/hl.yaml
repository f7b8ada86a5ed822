# Long the top group of forecasts, short the bottom one.
hl:
  name: hl
