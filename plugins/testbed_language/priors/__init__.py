"""Priors, which expect the language of a post from the predicted languages of what surrounds it."""
