"""The method of the two papers, in torch alone. Start at `stages.py`, and then `schedule.py`."""
