"""Drawing text, and what stands behind and beside it."""
