description: The flagship and each of its memories on five real streams, predicting and then learning every row.
worlds: [elec2, weather, insects-gradual, outdoor, arabic-digits]
evaluation: {flops: false}
agents:
  - what-how
  - context-lda
  - recent-neighbours
  - fading-means
  - recent-qda
  - {name: fading-labels, kind: gaussian, memories: [labels]}
