"""Training: losses, rewards, the learning step, checkpoints, and the job that runs it all."""
