# Lightning's Trainer, for the networks, on the first CUDA device.
accelerator: gpu
precision: 32-true # or bf16-mixed
