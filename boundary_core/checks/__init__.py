"""Pure functions from a request and its measurements to findings. None of them can permit anything."""
