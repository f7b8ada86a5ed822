# What launchers and sweepers print.
version: 1
handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stderr
root:
  level: WARNING
  handlers: [console]
loggers:
  hydra: {level: INFO}
  hydra_plugins: {level: INFO}
disable_existing_loggers: false
