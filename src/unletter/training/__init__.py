"""What the services share: settings, batches, styles and the policy's client."""
