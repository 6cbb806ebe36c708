"""The style policy: an LSTM that chooses a style for each image, trained by REINFORCE."""
