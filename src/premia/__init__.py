"""Stock risk premiums with standard errors. Notebooks and plugins import `premia.api`."""
