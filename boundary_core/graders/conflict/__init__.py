"""Do the admitted passages answer this question in incompatible ways?"""
