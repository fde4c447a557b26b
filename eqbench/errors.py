"""The error that users are meant to read."""


class Refusal(Exception):
    """A request that eqbench turns down. The message names the cause and can be shown as it is."""
