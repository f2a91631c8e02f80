"""The publish stage, which makes a checked candidate and its sums visible in the views."""
