prompts:
  - "{{question}} Reply with the number alone."
providers:
  - openai:chat:gpt-4o-mini
defaultTest:
  assert:
    - type: equals
      value: "{{answer}}"
tests:
  - vars: { question: "What is 2 + 3?", answer: "5" }
  - vars: { question: "What is 17 + 25?", answer: "42" }
  - vars: { question: "What is 60 + 40?", answer: "100" }
  - vars: { question: "What is 478 + 365?", answer: "843" }
