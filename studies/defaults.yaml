description: The candidates for the catalogue agents' defaults, on validation data of short and varied streams.
# Walks are judged by their online score, and the other worlds by final accuracy.
# Gaps of about a point are noise.
seeds: [100]
evaluation: {split: validation, flops: false, samples: 2000, remembering: [], dreams: 0}
blocks:
  # The rate, by the size of the batch.
  - worlds:
      - &shuffled {extends: shuffled-labels-mnist, name: shuffled, max_steps: 2000}
      - &permuted {extends: permuted-mnist, name: permuted, batch_size: 10, contexts: {permute: 8, samples: 2000}}
      - &batch-128 {extends: permuted-mnist, name: batch-128, contexts: {permute: 8, samples: 10000}, reveal: boundaries}
      - &batch-1 {extends: split-mnist, name: batch-1, batch_size: 1, schedule: {kind: sequence, steps: 600}}
      - &table
        name: table
        source: tables.py:Clusters
        scenario: domain
        contexts: {relabel: 3}
        schedule: {kind: walk, steps: 1000, dwell: 100}
      - {<<: *table, name: table-batch-1, batch_size: 1, schedule: {kind: walk, steps: 3000, dwell: 500}}
      - {<<: *table, name: table-regression, source: tables.py:Friedman, contexts: {places: 3}}
    agents: {extends: finetune, sweep: {optimizer.lr: [0.03, 0.1, 0.2]}}
  # Penalties and distillation, with hidden and with told boundaries.
  - worlds:
      - *permuted
      - *batch-128
      - {extends: permuted-mnist, name: twenty-tasks, contexts: {permute: 20, samples: 8000}}
    agents:
      - finetune
      - {extends: l2, sweep: {methods.0.strength: [0.001, 0.01, 0.1]}}
      - {extends: ewc, sweep: {methods.0.strength: [0.1, 1, 10]}}
      - {extends: online-ewc, sweep: {methods.0.strength: [0.3, 3, 30]}}
      - {extends: mas, sweep: {methods.0.strength: [0.001, 0.01, 0.1]}}
      - {extends: scp, sweep: {methods.0.strength: [1, 10, 100]}}
      - {extends: si, sweep: {methods.0.strength: [0.03, 0.3, 3]}}
      - {extends: rwalk, sweep: {methods.0.strength: [0.3, 3]}}
      - {extends: feature-distillation, sweep: {methods.0.strength: [0.1, 1]}}
      - {extends: lwf, sweep: {methods.0.balanced: [true, false]}}
  # Rehearsal. A rate of null follows the batch.
  - worlds: [split-digits, *permuted, *batch-1]
    agents:
      - {extends: replay, sweep: &rate {optimizer.lr: [0.03, null]}}
      - {extends: er-ace, sweep: *rate}
      - {extends: icarl, sweep: *rate}
  - worlds: [split-mnist, split-digits, *permuted]
    seeds: [100, 101]
    agents:
      extends: derpp
      sweep: {optimizer.lr: [0.03, null], outputs: [met, all]}
      set: {methods.0.alpha: 0.2}
  - worlds: [split-mnist, split-digits]
    seeds: [100, 101]
    agents: {extends: derpp, name: derpp-alpha, sweep: {methods.0.alpha: [0.2, 0.5, 1]}}
  # Methods that need tasks.
  - worlds:
      - &short {extends: split-mnist, name: short-split, schedule: {kind: sequence, steps: 250}}
    agents:
      - {extends: dgr, name: dgr-clock, context: periodic, set: &large {methods.0.hidden: [400, 400], methods.0.latents: 100}}
      - {extends: dgr, name: dgr-large, set: *large, sweep: *rate}
      - {extends: dgr, sweep: *rate}
  - worlds: [{<<: *short, name: short-split-told, reveal: boundaries}]
    agents: [{extends: gem, sweep: *rate}, {extends: agem, sweep: *rate}]
  - worlds: [{<<: *shuffled, name: shuffled-short, max_steps: 1000}]
    agents:
      - {extends: what-how-replay, sweep: *rate}
      - {extends: what-how-ewc, sweep: *rate}
      - {extends: progressive, sweep: *rate}
      - {extends: packnet, sweep: *rate}
      - {extends: xdg, name: xdg-sgd, optimizer: {kind: sgd}, sweep: *rate}
      - {extends: xdg, name: xdg-adam, optimizer: {kind: adam}}
