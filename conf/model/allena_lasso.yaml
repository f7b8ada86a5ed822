# Allena's lasso: one penalty for all predictors, on a grid that can remove the macro series too.
defaults: [lasso, _self_]

l1: [2.0e-2, 1.0e-2, 5.0e-3, 2.0e-3, 1.0e-3, 5.0e-4, 2.0e-4, 1.0e-4]
macro_penalty: 1
