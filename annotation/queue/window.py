"""How far ahead the queue looks. Apart from the queue, so that simulations can use it without a database."""

# Few enough that items get finished, and enough that the same people do not share a block of them.
WINDOW = 24
