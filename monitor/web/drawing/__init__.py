"""Plots as inline SVG, and pages from templates."""
