"""ViGA (Cui et al., 2022). d is the model size, L the padded video length, T a video's real length."""
