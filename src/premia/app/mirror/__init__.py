"""The mirror of a job in Weights & Biases.

    events -> rows -> link -> (a pipe) -> relay -> W&B

Only the relay, a process of its own, imports wandb and talks to the server. So neither that
import nor a server that hangs holds up the job, and what a killed job had logged still arrives.
"""
