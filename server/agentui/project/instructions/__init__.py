"""Rules, skills, workflows and context files such as `AGENTS.md`."""
