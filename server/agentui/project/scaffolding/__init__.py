"""Built-in teams and roles, and the files of a new project or agent."""
