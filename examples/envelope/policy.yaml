# A tutor that explains what it has learned. Explaining needs no supervision; acting does.
version: 1

grants:
  - to: {roles: [learner]}

purposes:
  explain/learned_facts:         {max_tokens: 64,  min_confidence: 0.70}
  explain/learning_decisions:    {max_tokens: 128, min_confidence: 0.65}
  summarize/memory_traces:       {max_tokens: 96,  min_confidence: 0.60}
  summarize/learning_trajectory: {max_tokens: 80,  min_confidence: 0.60}
  act/next_action:               {max_tokens: 32,  min_confidence: 0.75, requires_supervision: true}
  act/bounded_response:
    max_tokens: 128
    min_confidence: 0.80
    requires_supervision: true
    requires_rules: true
    citations: evidence

refused_purposes:
  chat: Open conversation has no bound on what is said
  creative_writing: Invented text rests on no evidence
  general_qa: Only the declared domains are answered
  autonomous_action: Nothing is done without a person's supervision and rules
  persona: The tutor has no character to play
  opinion: The tutor reports what it holds, and prefers nothing
