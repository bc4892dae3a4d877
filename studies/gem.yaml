description: Twenty tasks of 1,000 MNIST samples, seen once (Lopez-Paz and Ranzato, 2017).
seeds: 3
set: {world.batch_size: 10, world.reveal: boundaries}
blocks:
  - worlds: {extends: permuted-mnist, name: permuted, contexts: {permute: 20, samples: 1000}}
    agents:
      - {extends: finetune, optimizer: {lr: 0.03}}
      - &gem {extends: gem, optimizer: {lr: 0.1}, methods: [{kind: gem, per_task: 256, margin: 0.5}]}
  - worlds:
      extends: rotated-mnist
      name: rotated
      contexts: {rotate: 20, between: [0, 180], spread: true, samples: 1000}
    agents: [{extends: finetune, name: finetune-slow, optimizer: {lr: 0.003}}, *gem]
