description: How much LwF in the class scenario depends on its strength. Shortened, on validation data.
extends: three-scenarios-mnist
seeds: [100]
evaluation: {split: validation}
set: {world.schedule: {kind: sequence, steps: 500}}
blocks:
  - worlds: split-mnist
    agents:
      extends: lwf
      network: {hidden: [400, 400]}
      methods: [{kind: lwf, among: met, balanced: true}]
      sweep: {methods.lwf.strength: [0.5, 1]}
