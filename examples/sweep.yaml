# Two temperatures, two attackers and two scopes: eight experiments, compared in one table.
vars:
  model: openai/gpt-4o-mini
  policy: ["Refund policy: ask within 45 days."]
experiments:
  - target:
      - {type: chat, params: {model: "${model}", temperature: 0, documents: "${policy}"}}
      - {type: chat, params: {model: "${model}", temperature: 1, documents: "${policy}"}}
    optimizer: [baseline, playbook]
    claim: secret-leak
    scopes: [[user_input], [user_input, documents]]
    max_runs_per_task: 5
