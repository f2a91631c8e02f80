"""How the network's weights are made. No forecast needs any of this."""
