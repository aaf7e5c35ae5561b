description: Builds a full-stack web feature, from the schema to the page
order: 3
agents:
  - id: BOSS
    is: orchestrator
    also: >-
      For a feature, have the API and schema designed first, then built in parallel, then tested
      and reviewed.
  - {id: ARCHITECT, is: architect, parents: [BOSS]}
  - {id: FRONTEND, is: frontend, parents: [BOSS]}
  - {id: BACKEND, is: backend, parents: [BOSS]}
  - {id: DATABASE, is: database, parents: [BOSS]}
  - {id: TESTER, is: tester, parents: [BOSS]}
  - {id: REVIEWER, is: reviewer, parents: [BOSS]}
  - {id: ACCESSIBILITY, is: accessibility, parents: [BOSS]}
