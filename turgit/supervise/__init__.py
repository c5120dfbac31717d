"""What a person uses to follow and correct the work."""
