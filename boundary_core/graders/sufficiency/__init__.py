"""Can the admitted passages answer this question?"""
