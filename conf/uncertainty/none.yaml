# Point forecasts alone. The default sorts that need standard errors are left out.
name: none
