# Characteristics as they came; a missing value becomes the month's median.
name: none
price_signals: null # derive momentum, volatility and so on; null: if there are no characteristics
interactions: false # add every characteristic x macro series
winsorize: 0.0 # clip this share of each month's training targets at both ends, such as 0.01
max_return: 10.0 # a larger return (10 is 1,000%) is reported and not learned from; null: no limit
