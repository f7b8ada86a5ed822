# The model's own errors, else clustered, else bootstrap.
name: auto
