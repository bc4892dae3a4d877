description: Deep generative replay. Rehearses a VAE's dreams and stores no sample.
extends: finetune
methods:
  - {kind: dgr}
optimizer: {lr: 0.03}
