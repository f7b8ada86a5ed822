# COCO's estimation error on a simulated truth, beside the bounds of the slides' theorems.
name: coco_consistency
assets: 50  # on average; each month has between half and one and a half times as many
factors: 3
months: [24, 96, 384, 1536]  # the sample lengths T
replications: 400  # samples of each length
