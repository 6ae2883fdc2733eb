"""A user's system with known scores: each of its 24 settings finds a query's moment with a chance of its own."""

import random

import momentbench


class OracleConfig(momentbench.SystemConfig):
    prompt: str = "plain"
    frames: int = 4
    times: str = "none"
    world: int = 0
    shared: float = 0.5  # The share of the queries whose difficulty is the same under all settings.


def chance(config):
    """Prompts, frames and times each matter by a few points, and every combination has a quirk."""
    parts = [(config.prompt, 0.05), (config.frames, 0.05), (config.times, 0.05)]
    parts.append(((config.prompt, config.frames, config.times), 0.02))
    return 0.4 + sum(random.Random(f"{config.world} {level}").gauss(0, spread) for level, spread in parts)


def is_hit(config, query):
    of_all = random.Random(f"{config.world} {query}")
    own = random.Random(f"{config.world} {query} {config.prompt} {config.frames} {config.times}")
    return (of_all if of_all.random() < config.shared else own).random() < chance(config)


class Oracle(momentbench.System):
    Config = OracleConfig
    reads = "nothing"

    def answer(self, question):
        return [(10, 20)] if is_hit(self.config, question.id) else [(25, 30)]
