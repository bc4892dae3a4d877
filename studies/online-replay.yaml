description: One pass over split, permuted and rotated MNIST (Buzzega et al., 2020).
seeds: 3
set:
  world.reveal: boundaries
  agent.outputs: all  # the paper's softmax covers all ten digits from the start
blocks:
  - worlds: split-mnist
    agents:
      - {extends: finetune, optimizer: {lr: 0.03}}
      - {extends: online-ewc, optimizer: {lr: 0.03}, set: {methods.0.strength: 90}}
      - {extends: si, optimizer: {lr: 0.1}, set: {methods.si.strength: 1, methods.si.damping: 0.9}}
      # Their replay loss is one mean over both batches: half of ours, so half their rate is the same.
      - {extends: replay, optimizer: {lr: 0.05}}
      - {extends: derpp, optimizer: {lr: 0.03}, methods: [&derpp {kind: derpp, alpha: 1, beta: 0.5}]}
  - worlds: {extends: split-mnist, name: split-mnist-task, scenario: task}
    agents: {extends: progressive, optimizer: {lr: 0.1}}
  - worlds: [permuted-mnist, rotated-mnist]
    tuning: {seeds: 1}
    agents:
      - {extends: finetune, name: finetune-128, optimizer: {lr: 0.2}}
      - {extends: replay, name: replay-128, optimizer: {lr: 0.1}}
      - {extends: derpp, name: derpp-128, optimizer: {lr: 0.2}, methods: [*derpp]}
      - extends: si
        name: si-128
        optimizer: {lr: 0.1}
        set: {methods.si.strength: 0.5, methods.si.damping: 1}
      # The paper's λ belongs to its own estimate of the Fisher information.
      - extends: online-ewc
        name: online-ewc-128
        optimizer: {lr: 0.1}
        tune: {methods.0.strength: [0.3, 1, 3, 10]}
