"""What-if questions, which forecast again with the published predictor under changed covariates."""
