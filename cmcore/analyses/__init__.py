"""What users ask of a study: scores, decision makers, robustness and validation."""
