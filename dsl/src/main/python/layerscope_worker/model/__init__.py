"""The user's model, as the user wrote it: its code, samples, methods and metrics."""
