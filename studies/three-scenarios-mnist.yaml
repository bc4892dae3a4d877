description: Split MNIST as task, domain and class learning (van de Ven and Tolias, 2018).
seeds: 3
set:
  world.batch_size: 128
  world.contexts: {split: 5, shuffle: true}
  world.schedule: {kind: sequence, steps: 2000}
  world.reveal: boundaries
  agent.optimizer: {kind: adam, lr: 1e-3}
  agent.window: 12000
# The paper's EWC penalty has a factor ½, so its λ is twice the strength here.
blocks:
  - worlds: &task {extends: split-mnist, name: task, scenario: task}
    agents:
      - &finetune {extends: finetune, network: &mlp {hidden: [400, 400]}}
      - &joint {extends: joint, network: *mlp}
      - &lwf {extends: lwf, network: *mlp, methods: [{kind: lwf, among: met, balanced: true}]}
      - {extends: si, name: si-50, network: *mlp, set: {methods.si.strength: 50}}
      - {extends: ewc, name: ewc-1e7, network: *mlp, set: {methods.ewc.strength: 5e6}}
      - {extends: xdg, network: {body: *mlp, gated: 0.9}}
  - worlds: &domain {extends: split-mnist, name: domain, scenario: domain}
    agents:
      - *finetune
      - *joint
      - *lwf
      - {extends: si, name: si-500, network: *mlp, set: {methods.si.strength: 500}}
      - {extends: ewc, name: ewc-1e6, network: *mlp, set: {methods.ewc.strength: 5e5}}
  - worlds: &class {extends: split-mnist, name: class, scenario: class}
    agents:
      - *finetune
      - *joint
      - *lwf
      - {extends: si, name: si-0.5, network: *mlp, set: {methods.si.strength: 0.5}}
      - {extends: ewc, name: ewc-1e8, network: *mlp, set: {methods.ewc.strength: 5e7}}
      - {extends: icarl, network: *mlp}
  - worlds: [*task, *domain, *class]
    seeds: 1
    agents:
      - {extends: dgr, network: *mlp, methods: [{<<: &vae {kind: dgr, hidden: [400, 400], latents: 100, lr: 1e-3}, distil: false}]}
      - {extends: dgr, name: dgr-distil, network: *mlp, methods: [*vae]}
