"""Tasks as data: the quantities that can be read from a state, and the criteria and starts made of them."""
