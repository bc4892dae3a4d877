description: The flagship, its ablation and tuned baselines at equal bytes, on the worlds that its defaults were chosen on.
seeds: 3
budget: 64 MB
evaluation: {flops: false}
agents:
  - what-how
  - slda
  - &replay {extends: replay, tune: {optimizer.lr: [0.03, 0.1]}}
  - {extends: finetune, tune: {optimizer.lr: [0.1, 0.2]}}
blocks:
  - worlds: shuffled-labels-mnist
    evaluation: {probes: false}
  - worlds:
      - home-zoo
      - {extends: shuffled-labels-mnist, name: noisy-late-labels, labels: {noise: 0.2, delay: 2}}
    evaluation: {probes: false}
    agents: what-how
  - worlds: split-mnist
    seeds: 1
  - worlds: {extends: split-mnist, name: split-mnist-1mb}
    budget: 1 MB
    agents: [what-how, slda, *replay, {extends: derpp, tune: {optimizer.lr: [0.03, 0.1]}}]
  - worlds: split-cifar100
    seeds: 1
    agents: what-how
  # No context ever changes, so any alarm is a false one.
  - worlds:
      - {name: still-mnist, source: mnist, schedule: {kind: sequence, steps: 6000}}
      - {name: still-creatures, source: creatures, schedule: {kind: sequence, steps: 3000}, labels: {noise: 0.2}}
    evaluation: {probes: false}
    seeds: 1
    agents: what-how
