"""The least that a cycle can cost: two empty Django requests to eqbench's server, and one durable commit."""
