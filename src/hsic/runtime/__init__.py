"""What every layer needs from the machine: arrays, threads, memory, randomness, progress and extras."""
