description: Dark experience replay. Rehearses stored labels and stored logits.
extends: finetune
methods:
  - {kind: derpp, capacity: 500}
outputs: all  # so that a stored logit of a class to come says something: not this one
