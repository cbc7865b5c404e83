"""Work on a user's files: translating, evaluating and aligning. An experiment needs none of it."""
