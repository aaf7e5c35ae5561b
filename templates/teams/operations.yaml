description: Looks after CI, infrastructure, incidents and releases
order: 6
agents:
  - id: BOSS
    is: orchestrator
    also: Have a live system changed only if the person asked for that, and know the way back first.
  - {id: DEVOPS, is: devops, parents: [BOSS]}
  - {id: INCIDENT, is: incident, parents: [BOSS]}
  - {id: RELEASE, is: release, parents: [BOSS]}
  - {id: SECURITY, is: security, parents: [BOSS]}
