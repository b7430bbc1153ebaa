"""Sets the cut of `sufficiency: model`, and measures both graders of sufficiency."""
