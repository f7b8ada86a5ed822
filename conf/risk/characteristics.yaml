# The factor model without the residuals' principal components.
defaults: [factor, _self_]

components: 0
