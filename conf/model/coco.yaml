# Filipovic and Schneider's joint mean and covariance. Lists are searched by the Dawid-Sebastiani score.
defaults:
  - override /split@_global_.split: coco
  - override /strategy@_global_.strategy:
      [hl, confident_hl, low_confident_hl, one_percent_hl, low_ivol_hl, cmve, equal_weight]

name: coco
kernel: cosine  # or gaussian, laplace, inverse_multiquadric
bandwidth: [1.0]  # of the other three kernels, on the scale of the weights below
rank: [40]  # m, the number of factors; capped at the kernel's rank
tolerance: 0.0  # stop short of the rank at this share of the trace that the market factor leaves
basis: auto  # eigenvectors for the cosine kernel; pivots forces pivoted Cholesky, as the others use
idiosyncratic: isotropic  # isotropic: one variance for all assets; kernel: a function of the covariates
idiosyncratic_rank: 10  # features of the kernel variance
idiosyncratic_floor: [0.4]  # the least kernel variance, as a share of the isotropic one
lambda_sy: [0.001, 0.003]  # trace penalty on the systematic part, in units of the mean squared return
lambda_id: [0.0]  # the same on the idiosyncratic part
characteristic_weight: 0.25  # each block's typical length among the covariates; the constant's is 1
industry_weight: 0.125
macro_weight: 0.0  # macro series and their interactions overfit 96 months; try 0.01 to include them
solver: admm  # or clarabel, scs, which solve the statement in cvxpy
