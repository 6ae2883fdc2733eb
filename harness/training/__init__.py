"""One trainer for all models. It imports without Ray, MLflow or spaCy."""
