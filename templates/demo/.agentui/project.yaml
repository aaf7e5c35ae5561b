name: Demo
slug: demo
description: A scripted team that surveys a tiny recipe app. No model is behind it.
agents:
  - id: BOSS
    role: Splits up the work
    model: demo
    system_prompt_file: BOSS/AGENT.md
  - id: CODE
    role: Knows the source
    model: demo
    system_prompt_file: CODE/AGENT.md
    parents: [BOSS]
  - id: DOCS
    role: Keeps the guide true
    model: demo
    system_prompt_file: DOCS/AGENT.md
    parents: [BOSS]
  - id: QA
    role: Leads testing and triage
    model: demo
    system_prompt_file: QA/AGENT.md
    parents: [BOSS]
  - id: TESTS
    role: Keeps the test plan
    model: demo
    system_prompt_file: TESTS/AGENT.md
    parents: [QA]
  - id: BUGS
    role: Triages bug reports
    model: demo
    system_prompt_file: BUGS/AGENT.md
    parents: [QA]
