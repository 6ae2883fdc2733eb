"""Systems that answer queries without the trainer, and the judging of their answers."""
