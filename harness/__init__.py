"""Files → prepared data → trainer → sweep folder → MLflow, leaderboard and report."""
