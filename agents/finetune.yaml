description: Plain gradient descent, with nothing against forgetting. The lower reference.
network: {kind: mlp, hidden: [100, 100]}
optimizer: {kind: sgd}  # its rate follows the batch size
