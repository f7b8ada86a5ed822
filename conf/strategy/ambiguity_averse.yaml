# Within each leg of HL, the assets with the best worst-case premium (Allena, eq. 25-26).
ambiguity_averse:
  name: ambiguity_averse
  width: [2.0, 1.0, 0.5]  # of the interval, in standard errors; a list is chosen on past net Sharpe ratios
  groups: 10  # of the sort on the forecast
  max_weight: null  # null holds as many assets as Confident-HL; 1 is the paper's one asset a leg
