description: Each family of methods without a detector, with the filter, and told after each step.
seeds: 3
evaluation: {remembering: []}
blocks:
  - worlds: shuffled-labels-mnist
    agents:
      - finetune  # a progressive net that knows no contexts has one column, and is this
      - ewc
      - replay
      - {extends: dgr, context: periodic}
      - net2net
      - what-how-ewc
      - what-how-replay
      - what-how-dgr
      - what-how-net2net
      - what-how-progressive
  - worlds: {extends: shuffled-labels-mnist, name: told, reveal: context}
    set: {agent.context: {kind: told, when: after}}
    agents: [what-how-ewc, what-how-replay, what-how-dgr, what-how-net2net, what-how-progressive]
