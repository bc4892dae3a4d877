description: Ten tasks of CIFAR-100 with no stored sample (Smith et al., 2022). Hours on a GPU.
device: cuda
worlds:
  extends: split-cifar100
  contexts: {split: 10, shuffle: true}
  batch_size: 128
  schedule: {kind: sequence, epochs: 250}
  reveal: boundaries
evaluation: {cka: true, flops: false}
set:
  agent.network.kind: resnet18
  agent.optimizer.kind: adam
  agent.optimizer.lr: 1e-3
  agent.optimizer.weight_decay: 2e-4
  agent.optimizer.reset: true
  agent.optimizer.milestones: [4000, 6000, 8000]  # epochs 100, 150 and 200, of 40 steps each
  agent.augment: [crop, flip]
  agent.bfloat16: true
  agent.window: 256
# Strengths come from `rehearsal-free-tuning`.
blocks:
  - sweep: {agent.criterion: [bce, softmax]}
    agents:
      - &naive {name: naive}
      - &predkd {name: predkd, methods: [&kd {kind: lwf, temperature: 1, balanced: false}]}
      - {name: ewc, methods: [&ewc {kind: ewc, strength: 10, fisher: sampled}]}
      - {name: l2, methods: [&l2 {kind: l2, strength: 0.005}]}
      - {name: featkd, methods: [&features {kind: feature-distillation, strength: 0.5}]}
  - set: {agent.criterion: bce}
    sweep: {agent.network.pretrained: [false, true]}
    agents:
      - {name: predkd+ewc, methods: [*kd, *ewc]}
      - {name: predkd+featkd, methods: [*kd, *features]}
  - set: {agent.criterion: bce}
    sweep: {agent.network.pretrained: [false]}
    agents:
      - {name: predkd+l2, methods: [*kd, *l2]}
      # A hundred times the tuned strengths, to see what a penalty costs where it binds.
      - {name: predkd+strong-ewc, methods: [*kd, {<<: *ewc, strength: 1000}]}
      - {name: predkd+strong-l2, methods: [*kd, {<<: *l2, strength: 0.5}]}
  - set: {agent.criterion: bce}
    sweep: {agent.network.pretrained: [true]}
    agents: [*naive, *predkd, {name: predkd+l2, methods: [*kd, {<<: *l2, from_start: true}]}]
  - set: {agent.criterion: bce, agent.optimizer.milestones: [40000, 60000, 80000]}
    sweep: {agent.network.pretrained: [false, true]}
    agents: {name: joint, joint: true}
