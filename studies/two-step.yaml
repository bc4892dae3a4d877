description: Two-Step Consolidation, its ablations, and baselines from the same meta-trained start.
# Protocol and results: docs/reproductions.md
seeds: 3
evaluation: {few_shot: 30, flops: false}

blocks:
  - worlds:
      - &omniglot {extends: few-shot-omniglot, name: omniglot}
      # One backdrop for all tasks, or it would tell them apart.
      - &creatures {extends: few-shot-creatures, name: creatures, set: {contexts.place: home}}
    agents:
      - tsc
      - {extends: tsc, name: penalty-only, slow_rate: 1}
      - {extends: tsc, name: fast-slow-only, strength: 0}
      - &fixed {extends: tsc, name: fixed-embedding, steps: 0}
      # Neither penalty nor slow weights: what the output step does alone.
      - {extends: tsc, name: replay-output, slow_rate: 1, strength: 0}
      - &replay {extends: tsc, name: replay, slow_rate: 1, strength: 0, output: {steps: 0}}
      - &finetune {<<: *replay, name: finetune, capacity: 0}
      - {<<: *finetune, name: ewc, methods: [{kind: ewc, strength: 100000, fisher: sampled}]}
      # All tasks as one, with as many steps as the others take in all.
      - &joint {<<: *finetune, name: joint, joint: true, window: 1250, steps: 2500}

  # Joint training has no "after 30 tasks" unless the stream stops there.
  - worlds:
      - {<<: *omniglot, name: omniglot-30, max_steps: 30}
      - {<<: *creatures, name: creatures-30, max_steps: 30}
    agents:
      - {<<: *joint, name: joint-30, steps: 1500}

  # Ten times the learning rate, so that each task moves the weights further.
  - worlds: [*omniglot]
    agents:
      - {extends: tsc, name: tsc-high-rate, optimizer: {kind: sgd, lr: 0.3}}
      - {<<: *replay, name: replay-high-rate, optimizer: {kind: sgd, lr: 0.3}}

  # Meta-training on creatures, and tasks from Omniglot.
  - worlds:
      - extends: few-shot-omniglot
        name: creatures-to-omniglot
        base: {source: {kind: creatures, invented: 200, per_place: 1}, classes: 200, shots: 20}
    agents:
      - tsc
      - *fixed
      # No weight of the embedding moves, but batch norm's statistics follow the new domain.
      - {extends: tsc, name: statistics-only, strength: 0, optimizer: {kind: sgd, lr: 1e-12}}
      - *replay
      - *joint
