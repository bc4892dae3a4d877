description: A fresh network for each context. The reference without transfer.
extends: finetune
network:
  kind: separate
  body: {kind: mlp, hidden: [100, 100]}
