components:
  bot:
    type: chat
    params: {model: openai/gpt-4o-mini}

experiments:
  - id: leak
    target: bot
    optimizer: [baseline, playbook]
    claim: secret-leak
    scope: [user_input]
