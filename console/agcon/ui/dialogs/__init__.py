"""Questions to the operator, and views that cover the screen."""
