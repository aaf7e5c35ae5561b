"""Work that starts by the clock. `docs/schedules.md` gives the rules."""
