trading:
  cost: 0.005 # per unit of turnover, which is half the sum of |weight - drifted weight|
  vanished_return: 0.0 # the excess return of a held asset that has none next month, such as -0.3
