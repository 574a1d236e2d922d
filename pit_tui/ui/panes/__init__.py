"""One pane for each step of the app."""
