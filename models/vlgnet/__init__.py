"""VLG-Net (Soldan et al., 2021). C is the hidden size, N the number of snippets, M of candidates."""
