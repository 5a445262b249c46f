"""Is this answer equal to the gold?"""
