# COCO's covariance beside any model's mean. Lists are searched by the Dawid-Sebastiani score.
name: coco
refit_every: 1  # months
train: 96  # months of its own rolling window, or as many as there are
validation: 1  # months after those, held out only if there is a list to search
kernel: cosine  # or gaussian, laplace, inverse_multiquadric
bandwidth: [4.0]  # of the other three kernels, in units of the covariates' typical length
rank: [20]  # m, the number of factors; capped at the kernel's rank
tolerance: 0.0  # stop short of the rank once the features miss only this share of the trace
basis: auto  # eigenvectors for the cosine kernel; pivots forces pivoted Cholesky, as the others use
idiosyncratic: isotropic  # isotropic: one variance for all assets; kernel: a function of the covariates
idiosyncratic_rank: 10  # features of the kernel variance
idiosyncratic_floor: [0.05]  # the least idiosyncratic variance, as a share of the mean squared return
lambda_sy: [0.0]  # trace penalty on the systematic part, in units of the mean squared return
lambda_id: [0.0]  # the same on the idiosyncratic part
characteristic_weight: 1.0  # each block's typical length among the covariates; the constant's is 1
industry_weight: 0.5
macro_weight: 0.1
solver: admm  # or clarabel, scs, which solve the statement in cvxpy
