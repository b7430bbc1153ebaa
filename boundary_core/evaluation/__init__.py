"""What the commands work out: plain functions and values. Nothing here prints."""
