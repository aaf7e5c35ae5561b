description: Researches, implements, tests, reviews and documents a change
order: 1
agents:
  - id: BOSS
    is: orchestrator
    also: >-
      For a feature, send one plan: research in parallel, then implementation in parallel on
      separate files, then tests and review, then docs. Send their findings back to be fixed.
      A small fix needs only the implementer.
  - {id: RESEARCHER, is: researcher, parents: [BOSS], parallel: 3}
  - {id: IMPLEMENTER, is: implementer, parents: [BOSS], parallel: 3}
  - {id: REVIEWER, is: reviewer, parents: [BOSS]}
  - {id: TESTER, is: tester, parents: [BOSS]}
  - {id: DOCUMENTER, is: documenter, parents: [BOSS]}
