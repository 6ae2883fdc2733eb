"""All that reads what earlier releases stored. Nothing outside this folder knows of their formats."""
