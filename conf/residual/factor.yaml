# Factor shocks are taken out of the training targets (Allena, eq. 5-6).
name: factor
factors: [mkt] # names of the data's factors, or slopes: monthly slopes on the characteristics below
loadings: null # characteristics that loadings are linear in; null: size, book-to-market, momentum
