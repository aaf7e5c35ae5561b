"""The built-in API agent, for hosted and local models. `engine` imports the rest lazily."""
