"""Scoring an eraser on sets with retouched labels or word boxes."""
