# Networks train on the processor.
defaults: [/settings/trainer@_here_, _self_]
