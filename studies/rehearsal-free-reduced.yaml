description: The rehearsal-free study cut down for a laptop, with two epochs and the ImageNet stem.
extends: rehearsal-free
device: cpu
set:
  world.schedule.epochs: 2
  agent.network.stem: imagenet
  agent.network.trim: true
  agent.bfloat16: false
