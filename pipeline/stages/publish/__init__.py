"""The publish stage, which makes a checked candidate and its totals visible in the views."""
