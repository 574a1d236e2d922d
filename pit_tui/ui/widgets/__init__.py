"""Widgets that the panes and screens share."""
