"""What a run is called with, and the name that follows from it. Nothing here imports torch."""
