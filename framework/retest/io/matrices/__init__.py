"""File × subject matrices, plans and costs."""
