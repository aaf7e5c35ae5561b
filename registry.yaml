# The projects that this server runs. While none is listed, it serves a scripted demo.
# Add one in the page, or here: a saved change applies at once. See docs/projects.md.

# Folders that hold .agentui/project.yaml: absolute, from ~, or relative to this file.
# Listing a project here approves it as it stands, so read a stranger's with `agentui check` first.
projects:
  # - ~/code/shop

# The folder that the file tree shows. Without it the tree shows just the projects.
# workspace_root: ~/code

# Host names that the server answers to, besides loopback.
# allowed_hosts: [agents.example.com]

# For agents that run on other machines. See docs/hosts.md.
# redis: redis://127.0.0.1:6379
