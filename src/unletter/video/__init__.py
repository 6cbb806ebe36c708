"""Erasing frames in time: a survey finds each line's span, and then the ground is carried in."""
