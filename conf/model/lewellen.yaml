# Pooled least squares on a short list of characteristics.
name: lewellen
predictors: [] # empty: those of Lewellen's fifteen that the data has
