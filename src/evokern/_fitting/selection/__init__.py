"""From the finalists of a search to the winner and the weights of the blend."""
