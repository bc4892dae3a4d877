description: A column for each context, which also reads the earlier columns.
extends: finetune
network:
  kind: progressive
  body: {kind: mlp, hidden: [100, 100]}
