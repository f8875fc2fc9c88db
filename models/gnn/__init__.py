"""Message passing by DGL: diffusion, and the path network that runs where it leads."""
