"""Making ground truth and finding its faults.

Nothing is imported here, because `cut` and `synth` should not wait for the trainer.
"""
