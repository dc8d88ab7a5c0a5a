"""Maximum likelihood for each session, AICc selection and two-stage inference (sections 5 and 6.1)."""
