"""Training: losses, rewards, the learning step, checkpoints, and the job that runs it all."""

import os

# By default torch's idle threads spin so long that steps take ten times longer on a busy machine.
# It is read when torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
