description: The agent to pick for an unknown stream. It finds hidden contexts, follows drift, and mixes the two.
kind: gaussian
