description: Gives each context its own share of one network's weights.
extends: finetune
network:
  kind: packnet
  body: {kind: mlp, hidden: [200, 200]}
