# The run folder alone.
name: none
