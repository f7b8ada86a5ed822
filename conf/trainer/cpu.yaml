# Lightning's Trainer, for the networks.
accelerator: cpu
precision: 32-true # or bf16-mixed, on hardware that has bfloat16
