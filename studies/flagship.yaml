description: The flagship, its ablation and tuned baselines at equal bytes, on the worlds that its defaults were chosen on.
seeds: 3
budget: 64 MB
evaluation: {flops: false, remembering: []}
agents: [what-how]
blocks:
  - worlds:
      - shuffled-labels-mnist
      - {extends: shuffled-labels-mnist, name: noisy-late-labels, labels: {noise: 0.2, delay: 2}}
      - home-zoo
      - split-mnist
      - split-cifar100
  - worlds: [shuffled-labels-mnist, home-zoo, split-mnist]
    agents:
      - slda
      - &replay {extends: replay, tune: {optimizer.lr: [0.03, 0.1]}}
      - {extends: finetune, tune: {optimizer.lr: [0.1, 0.2]}}
  - worlds: {extends: split-mnist, name: split-mnist-1mb}
    budget: 1 MB
    agents: [what-how, slda, *replay, {extends: derpp, tune: {optimizer.lr: [0.03, 0.1]}}]
  # No context ever changes, so any alarm is a false one.
  - worlds:
      - name: still-mnist
        source: mnist
        schedule: {kind: sequence, steps: 10000}
      - name: still-creatures
        source: creatures
        schedule: {kind: sequence, steps: 10000}
        labels: {noise: 0.2}
    seeds: 1
