version: 1
grants:
  - to: {groups: [staff]}
purposes:
  answer: {max_tokens: 200}
documents:
  readers: {groups: groups, users: people}
  status: {field: status, accept: [approved]}
evidence:
  facts: [hotel_limit]
