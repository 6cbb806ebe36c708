"""Sets of images with the boxes and labels that come with them."""
