"""Sets how far ahead the queue looks. It is apart so that simulations need no database."""

# Few enough that items get finished, and enough that the same people do not share a block of them.
WINDOW = 24
