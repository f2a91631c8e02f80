"""The ensemble stage, which saves the blended models as one predictor."""
