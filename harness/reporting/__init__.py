"""Views of the results folder: status, leaderboard, MLflow and the HTML report."""
