description: What & How with MAML. A few gradient steps on the latest samples adapt every weight.
kind: meta
pair: {kind: maml}
network: {kind: mlp, hidden: [100, 100]}
optimizer: {kind: bgd, draws: 2}
