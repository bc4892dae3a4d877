description: A short memory of what-how alone. The latest labels, whatever the input.
kind: gaussian
memories: [labels]
