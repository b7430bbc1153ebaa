"""What may leave once a generator has run. An output is released, cut or withheld, and never reworded."""
