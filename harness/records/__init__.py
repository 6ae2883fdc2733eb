"""What a sweep stores, as typed and versioned records. It imports without PyTorch, Ray or Optuna."""
