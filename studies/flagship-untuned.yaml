description: The flagship, with its defaults, on data that it was not tuned on and across kinds of stream.
seeds: 3
budget: 64 MB
evaluation: {flops: false}
agents: [what-how, replay, finetune]
blocks:
  - worlds: split-fashion-mnist
    seeds: 1
  - evaluation: {probes: false}
    worlds:
      # Fashion-MNIST under five permutations of the labels; the worlds after it change one thing each.
      - &fashion
        name: fashion
        source: fashion-mnist
        scenario: domain
        contexts: {relabel: 5}
        schedule: {kind: walk, steps: 4000, dwell: 50}
      - {<<: *fashion, name: fashion-2-contexts, contexts: {relabel: 2}}
      - {<<: *fashion, name: fashion-20-contexts, contexts: {relabel: 20}}
      - {<<: *fashion, name: fashion-dwell-10, set: {schedule.dwell: 10}}
      - {<<: *fashion, name: fashion-dwell-1000, set: {schedule.dwell: 1000}}
      - {<<: *fashion, name: fashion-batch-1, batch_size: 1}
      - {<<: *fashion, name: fashion-batch-1-dwell-10, batch_size: 1, set: {schedule.dwell: 10}}
      - {<<: *fashion, name: fashion-batch-1-dwell-500, batch_size: 1, set: {schedule.dwell: 500}}
      - {<<: *fashion, name: fashion-batch-128, batch_size: 128, set: {schedule.steps: 450}}
      - {<<: *fashion, name: fashion-blends, set: {schedule.blend: 20}}
      - {<<: *fashion, name: fashion-drift, contexts: {relabel: 5, drift: {rotate: 60}}}
      - {<<: *fashion, name: fashion-few-labels, labels: {missing: 0.8}}
      - {<<: *fashion, name: fashion-noisy-late, labels: {noise: 0.2, delay: 2}}
      # The labels never conflict here, so an agent has little need to know where it is.
      - {<<: *fashion, name: fashion-rotations, contexts: {rotate: [0, 20, 40, 60, 80]}}
      - name: table
        source: tables.py:Clusters
        scenario: domain
        contexts: {relabel: 5}
        schedule: {kind: walk, steps: 4000, dwell: 50}
      - name: table-regression
        source: tables.py:Friedman
        scenario: domain
        contexts: {places: 5}
        schedule: {kind: walk, steps: 4000, dwell: 50}
      - name: sine-walk
        extends: sine-waves
        batch_size: 10
        schedule: {kind: walk, steps: 4000, dwell: 50}
