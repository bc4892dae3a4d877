description: What the same bytes buy. Fixed, separate, progressive, packed and growing networks.
worlds:
  extends: rotated-mnist
  scenario: task
  contexts: {rotate: 10, between: [0, 180], samples: 10000}
seeds: 3
budget: 6 MB
evaluation: {flops: false}
# Of 1e-3, 3e-3 and 1e-2, this rate was the best for all six on validation data of seed 1000.
set: {agent.optimizer: {kind: adam, lr: 3e-3}}
agents:
  - separate
  - progressive
  - {extends: packnet, network: {body: {hidden: [250, 250]}, release: 0.8}}
  # The last three share one trunk between the contexts, and rehearse in the bytes that it leaves.
  - name: fixed-small
    network: &small {hidden: [50, 50]}
    methods: [&rehearse {kind: derpp, batch: 32, alpha: 0.1, beta: 1}]
  - {name: fixed-large, network: {hidden: [200, 200]}, methods: [*rehearse]}
  - name: grow-on-need
    network: *small
    methods: [*rehearse, {kind: net2net, by: 1, threshold: 0.14, patience: 2500}]
