"""The budgeted `LLMClient`, and what stands behind it: providers, retries and budgets."""
