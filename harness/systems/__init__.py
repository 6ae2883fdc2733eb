"""Systems that answer queries without the trainer: their contract, ours, and the asking and judging of them."""

# The name that a spec uses, and the class as `module:Class` relative to this package.
BUILT_IN = {"similarity": ".similarity:Similarity", "chat": ".chat:Chat"}
