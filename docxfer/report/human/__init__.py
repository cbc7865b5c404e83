"""Views of human ratings: the form that collects them, and what they show."""
