"""What stands behind `LLMClient`: providers, retries, budgets and usage."""
