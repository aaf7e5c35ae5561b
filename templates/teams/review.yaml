description: Reviews code for bugs, security, speed and dependencies, and changes nothing
order: 4
agents:
  - id: BOSS
    is: orchestrator
    also: Send the same scope to each reviewer at once. Merge their findings into one list, worst first.
  - {id: REVIEWER, is: reviewer, parents: [BOSS], parallel: 3}
  - {id: SECURITY, is: security, parents: [BOSS]}
  - {id: PERFORMANCE, is: performance, parents: [BOSS]}
  - {id: DEPENDENCIES, is: dependencies, parents: [BOSS]}
