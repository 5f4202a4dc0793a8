"""Making ground truth and finding its faults.

Nothing is imported here, so that only `audit` has to wait for the trainer.
"""
