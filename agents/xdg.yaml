description: Gives each context a fixed random fifth of the hidden units.
extends: finetune
network:
  kind: xdg
  body: {kind: mlp, hidden: [400, 400]}
optimizer: {kind: adam}  # so few open units learn slowly by plain descent
