"""What the returns' residuals are taken to be while a model is fitted."""
