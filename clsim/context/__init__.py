"""What: the interface of a detector, and those that need no model of their own."""
