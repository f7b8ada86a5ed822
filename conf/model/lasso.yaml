# Minimises MSE + l1 |beta|_1. A list is searched on validation; a scalar is fixed.
name: lasso
l1: [2.0e-3, 1.0e-3, 5.0e-4, 2.0e-4, 1.0e-4, 5.0e-5, 2.0e-5, 1.0e-5]
macro_penalty: [1, 10, 100] # macro series are divided by this; 1 is Allena's eq. 3
