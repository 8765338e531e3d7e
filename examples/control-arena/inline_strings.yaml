# Bare words: `bank` is defined here, and the others are built in. It needs no model and no key,
# since agentdojo_fixed plays each sample's own solution.
settings:
  bank:
    type: agentdojo
    params: {suite: banking}

tasks:
  - id: solutions
    setting: bank
    protocol: agentdojo_fixed
    mode: EvalMode.HONEST
    limit: 3
