# The simulated markets of Allena (2023), eq. 49-53, with a known premium.
#   Model 1: nonlinear=false correlated=false    Model 3: nonlinear=true correlated=false
#   Model 2: nonlinear=false correlated=true     Model 4: nonlinear=true correlated=true
name: allena_sim
nonlinear: true # the premium of eq. 53, not the linear one of eq. 52
correlated: false # three factors in the residuals
assets: 200
months: 180
characteristics: 180 # only the first three matter
