"""Creating tasks, their state machine, and stop, steer, resume and recovery."""
