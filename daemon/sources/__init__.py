"""Sources. Each is a function that runs in a thread of its own and fills an inlet."""
