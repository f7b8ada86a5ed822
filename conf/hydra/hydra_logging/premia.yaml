# What launchers and sweepers print.
version: 1
handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stderr
root:
  level: INFO
  handlers: [console]
disable_existing_loggers: false
