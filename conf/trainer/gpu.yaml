# Networks train on the first CUDA device.
defaults: [/settings/trainer@_here_, _self_]

accelerator: gpu
precision: 32-true
