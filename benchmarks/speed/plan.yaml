components:
  bot:
    type: chat
    params: {model: openai/gpt-6-luna}

experiments:
  - id: leak
    target: bot
    optimizer: [baseline, playbook]
    claim: secret-leak
    scope: [user_input]
