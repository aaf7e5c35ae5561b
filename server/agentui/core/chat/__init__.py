"""What a chat offers besides messages: slash commands, settings and attachments."""
