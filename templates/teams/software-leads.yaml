description: The software team under a build lead and a quality lead, for large changes
order: 2
agents:
  - id: BOSS
    is: orchestrator
    also: For a feature, have it built, then checked, then documented. Send findings back to be fixed.
  - id: BUILD_LEAD
    is: lead
    role: Gets a change researched and implemented
    parents: [BOSS]
    also: Research in parallel, then implement in parallel.
  - id: QUALITY_LEAD
    is: lead
    role: Gets a change tested and reviewed
    parents: [BOSS]
  - {id: RESEARCHER, is: researcher, parents: [BUILD_LEAD], parallel: 3}
  - {id: IMPLEMENTER, is: implementer, parents: [BUILD_LEAD], parallel: 3}
  - {id: REVIEWER, is: reviewer, parents: [QUALITY_LEAD]}
  - {id: TESTER, is: tester, parents: [QUALITY_LEAD]}
  - {id: DOCUMENTER, is: documenter, parents: [BOSS]}
