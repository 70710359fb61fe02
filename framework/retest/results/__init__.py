"""Results, and their wording, plots and HTML. The computing packages only fill them in."""
