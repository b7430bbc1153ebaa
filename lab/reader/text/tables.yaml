# Model-written. In a value, # is a number, @ a person, ^ a place and ? a yes or no.
- caption: Travel limits
  row: City
  rows: [Leeds, Austin, Berlin, Lisbon, Toronto, Denver, Oslo, Nairobi, Madrid, Osaka, Dublin, Perth, Pune,
    Lyon, Boston]
  columns:
  - header: Hotel per night
    value: €#
    questions: ['What is the hotel limit in {}?', 'how much can I spend on a room in {}']
  - header: Meals per day
    value: €#
    questions: ['What is the meal allowance for {}?', 'food per diem {}']
  - header: Taxi cap
    value: €#
    questions: ['How much can I claim for taxis in {}?']
  - header: Approver
    value: '@'
    questions: ['Who approves trips to {}?']
- caption: Plans
  row: Plan
  rows: [Free, Starter, Basic, Team, Business, Pro, Premium, Enterprise]
  columns:
  - header: Price
    value: $#/month
    questions: ['How much does the {} plan cost?', '{} pricing']
  - header: Storage
    value: '# GB'
    questions: ['How much space do I get on {}?', '{} storage limit']
  - header: Seats
    value: '#'
    questions: ['How many users can I have on the {} plan?']
  - header: SSO
    value: '?'
    questions: ['Does {} include single sign-on?', 'sso on {}']
  - header: Log retention
    value: '# days'
    questions: ['How long are logs kept on {}?']
- caption: Terms by role
  row: Role
  rows: [Intern, Analyst, Engineer, Designer, Manager, Director, Nurse, Driver, Contractor]
  columns:
  - header: Salary
    value: £#,000
    questions: ['What does a {} earn?', '{} pay band']
  - header: Notice
    value: '# days'
    questions: ['What is the notice period for a {}?', 'I''m a {}, how much notice do I give?']
  - header: Annual leave
    value: '# days'
    questions: ['How much holiday does a {} get?']
  - header: Bonus
    value: '#%'
    questions: ['What bonus can a {} expect?']
  - header: Company car
    value: '?'
    questions: ['Does a {} get a car?']
- caption: Staff directory
  row: Name
  rows: [Priya Okafor, Priya Lindqvist, Priya Patel, Priya Moreau, Tom Okafor, Tom Lindqvist, Tom Patel, Tom
      Moreau, Aisha Okafor, Aisha Lindqvist, Aisha Patel, Aisha Moreau, Marco Okafor, Marco Lindqvist, Marco
      Patel, Marco Moreau, Chen Okafor, Chen Lindqvist, Chen Patel, Chen Moreau, Olga Okafor, Olga Lindqvist,
    Olga Patel, Olga Moreau]
  columns:
  - header: Extension
    value: 4#
    questions: ['What is the phone extension of {}?', 'how do I call {}']
  - header: Office
    value: ^
    questions: ['Where is {} based?']
  - header: Manager
    value: '@'
    questions: ['Who does {} report to?', '{}''s boss']
  - header: Start date
    value: '# May'
    questions: ['When did {} join?']
- caption: Projects
  row: Project
  rows: [Heron, Atlas, Falcon, Juniper, Orion, Kestrel, Ledgerly, Nimbus, Quartz, Maple, Zephyr, Tundra, Vega,
    Osprey]
  columns:
  - header: Owner
    value: '@'
    questions: ['Who is responsible for {}?', 'who runs project {}']
  - header: Budget
    value: $#k
    questions: ['What is the budget of Project {}?']
  - header: Deadline
    value: '# June'
    questions: ['When is {} due?']
  - header: Default port
    value: 8#
    questions: ['Which port does {} listen on?']
  - header: Site
    value: ^
    questions: ['Where is {} hosted?']
- caption: Yearly figures
  row: Year
  rows: ['2015', '2016', '2017', '2018', '2019', '2020', '2021', '2022', '2023', '2024', '2025', '2026', '2027',
    '2028']
  columns:
  - header: Revenue
    value: $#m
    questions: ['What was revenue in {}?', '{} turnover']
  - header: Headcount
    value: '#'
    questions: ['How many people worked here in {}?']
  - header: Pay rise
    value: '#%'
    questions: ['How big was the {} salary increase?']
  - header: Retreat
    value: ^
    questions: ['Where was the {} retreat held?']
- caption: Leave by country
  row: Country
  rows: [Germany, France, Spain, Canada, India, Japan, Brazil, Kenya, Poland, Ireland]
  columns:
  - header: Public holidays
    value: '#'
    questions: ['How many public holidays are there in {}?']
  - header: Parental leave
    value: '# weeks'
    questions: ['I work in {}. How long is maternity leave?', 'parental leave {}']
  - header: Sick pay
    value: '# days'
    questions: ['How many paid sick days do staff in {} get?']
  - header: Pension
    value: '#%'
    questions: ['What is the employer pension contribution in {}?']
- caption: Service levels
  row: Priority
  rows: [P1, P2, P3, P4, Critical, High, Medium, Low]
  columns:
  - header: First response
    value: '# min'
    questions: ['How fast do we respond to a {} ticket?', '{} response time']
  - header: Resolution
    value: '# hours'
    questions: ['How long do we have to fix a {} issue?']
  - header: Escalate to
    value: '@'
    questions: ['Who do I escalate a {} to?']
  - header: Weekend cover
    value: '?'
    questions: ['Are {} tickets handled at weekends?']
