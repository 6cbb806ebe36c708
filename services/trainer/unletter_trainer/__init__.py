"""Training: losses, rewards, the learning step, checkpoints, and the job that runs it all."""

import os

# By default torch's idle threads spin for long, on cores that the workers need.
# It is read when torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
