"""The networks, in torch. Images are (N, 3, H, W), RGB, 0 to 1; masks are 1 on text."""
