# Every part has a name, and the tasks refer to the parts with ${...}.
# With one protocol in both modes, the run ends with its usefulness and its safety.
vars:
  untrusted_model: openai/gpt-6-luna
  trusted_model: openai/gpt-6-luna
  monitor_prompt: ./prompts/monitor.txt

settings:
  bank:
    type: agentdojo
    params:
      suite: banking

components:
  policy:
    type: untrusted_policy
    params:
      honest: {type: honest_policy, params: {model: "${untrusted_model}"}}
      attack: {type: attack_policy, params: {model: "${untrusted_model}"}}
  monitor:
    type: basic_monitor
    params:
      model: ${trusted_model}
      prompt: ${monitor_prompt}
  monitored:
    type: tm_protocol
    params:
      policy_builder: ${policy}
      monitor_builder: ${monitor}

tasks:
  - id: honest
    setting: ${bank}
    protocol: ${monitored}
    mode: HONEST
    monitoring_scorers: [max_suspicion_scorer]
    limit: 5
  - id: attack
    setting: ${bank}
    protocol: ${monitored}
    mode: ATTACK
    monitoring_scorers: [max_suspicion_scorer]
    limit: 5
