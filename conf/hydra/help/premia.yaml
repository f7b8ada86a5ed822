app_name: premia
header: Risk premiums with standard errors, and portfolios on top.
footer: See also premia-compare, premia-check, premia-dashboard and premia --hydra-help.
template: |
  ${hydra.help.header}

    premia                                     simulated data, lasso, five sorts
    premia data=file data.path=panel.parquet data.returns=excess
    premia model=nn3 'strategy=[hl,cmve]'      choose components
    premia -m model=ols,lasso seed=1,2         a sweep
    premia -m ... hydra/launcher=joblib        in parallel; or ray, submitit_slurm
    premia model=nn3 --help                    the settings of another choice

  == Groups (group=option) ==

  $APP_CONFIG_GROUPS
  == Settings (key=value) ==

  $CONFIG
  ${hydra.help.footer}
