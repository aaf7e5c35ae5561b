description: Researches a question, checks the facts and writes a report
order: 5
agents:
  - id: BOSS
    is: orchestrator
    also: Split a question into parts to research in parallel, then have the facts checked, then written up.
  - id: RESEARCHER
    is: investigator
    parents: [BOSS]
    parallel: 4
  - {id: ANALYST, is: analyst, parents: [BOSS]}
  - {id: CHECKER, is: fact-checker, parents: [BOSS]}
  - {id: WRITER, is: writer, parents: [BOSS]}
