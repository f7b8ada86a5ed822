# Minimises MSE + l2 |beta|^2. A list is searched on validation; a scalar is fixed.
name: ridge
l2: [1, 0.3, 0.1, 0.03, 0.01, 1.0e-3, 1.0e-4]
macro_penalty: [1, 10, 100] # macro series are divided by this; 1 is Allena's eq. 3
