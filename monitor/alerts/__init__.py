"""When to wake someone, and how to reach them."""
