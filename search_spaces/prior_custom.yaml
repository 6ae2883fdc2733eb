# Shipped as prior_custom
# The training set's most frequent moments. Every sweep also adds this row to its board.
model: {name: prior}
data: {name: custom}
seeds: 1
