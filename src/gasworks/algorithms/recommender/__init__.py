"""What surrounds ALS: its input, the model that it makes, ranking, and evaluation."""
