# Lightning's Trainer, for the networks.
accelerator: cpu
precision: auto # bf16-mixed for large batches, if the processor has bfloat16; else 32-true
