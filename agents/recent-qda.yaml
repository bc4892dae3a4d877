description: A short memory of what-how alone. A Gaussian for each class of the last 4,000 rows.
kind: gaussian
memories: [quadratic]
