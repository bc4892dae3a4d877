description: Supervised contrastive replay, as a plug-in.
methods: [contrastive.py:ContrastiveReplay]
augment: [{kind: torchvision.transforms.v2:GaussianNoise, sigma: 0.1}]
optimizer: {kind: torch.optim:AdamW, lr: 0.001}
