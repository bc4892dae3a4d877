description: Fine-tuning on the same samples, with all contexts mixed. An upper bound, unless they conflict.
extends: finetune
joint: true
