"""From parameters to trained models and a stored run. Start at `experiment.py`."""
