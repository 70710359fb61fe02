"""A plain function of two measurements as a distance."""

from retest.adapters.function_distance import FunctionDistance as FunctionDistance
