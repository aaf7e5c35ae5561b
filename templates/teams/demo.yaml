description: A scripted team that shows how dispatch works, with no model and no login
order: 7
agents:
  - {id: BOSS, is: orchestrator, model: demo}
  - {id: RESEARCHER, is: researcher, model: demo, parents: [BOSS]}
  - {id: REVIEWER, is: reviewer, model: demo, parents: [BOSS]}
  - {id: DOCUMENTER, is: documenter, model: demo, parents: [BOSS]}
