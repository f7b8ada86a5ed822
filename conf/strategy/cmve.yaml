# The conditionally mean-variance efficient portfolio: inverse covariance times forecast.
cmve:
  name: cmve
  gross: 2.0  # the sum of absolute weights; null leaves them unscaled, as in the COCO slides
