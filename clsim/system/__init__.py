"""What clsim asks of the machine: files, memory and cores, and the size of an object."""
