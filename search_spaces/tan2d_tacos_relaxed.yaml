# Shipped as tan2d_tacos_relaxed
# The baseline of ViGA's paper: 2D-TAN, which takes a random 3 s within each moment for the whole of it.
extends: tan2d_tacos
data: {supervision: relaxed}
