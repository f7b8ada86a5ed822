# The Ray cluster that this machine has joined.
defaults: [ray, _self_]

address: auto
