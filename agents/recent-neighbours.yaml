description: A short memory of what-how alone. Nearest neighbours among the last 30, 300 and 4,000 rows.
kind: gaussian
memories: [neighbours]
