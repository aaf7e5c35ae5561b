"""The built-in agent's tools. They are independent of models; the engine checks permissions."""
