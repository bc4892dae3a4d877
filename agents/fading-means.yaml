description: A short memory of what-how alone. Class means that fade at five rates.
kind: gaussian
memories: [means]
