"""Whether reliability pays off for a phenotype."""
