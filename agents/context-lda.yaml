description: The long memory of what-how alone. Class means for each context that it finds.
kind: gaussian
memories: [contexts]
