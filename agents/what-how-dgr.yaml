description: Finds hidden contexts and gives each a head, on the trunk of `dgr`.
extends: dgr
context: {kind: filter}
heads: context
optimizer: {lr: null}  # the rate that follows the batch
