# Model-written. Each subject is a list of its names, which are drawn the more often the more there are.
# Each rule has sentences that state it and questions that only it answers.
# In a sentence, # is a number and @ is a role.
- subjects: [[annual leave, paid annual leave, vacation, paid vacation, vacation time, holiday, paid holiday, PTO,
    paid time off], [sick leave, sick time, medical leave], [parental leave, baby leave],
    [study leave], [bereavement leave, compassionate leave], [unpaid leave], [volunteering leave], [adoption leave]]
  rules:
  - [['Everyone is entitled to # days of {} per year.', 'Staff receive # days of {}.', 'You may take up to # weeks of {}.'],
    ['how much {} do we have', 'How many days of {} am I entitled to?', 'How long is {}?', '{} entitlement', '{} days',
    'how many {} days do we get']]
  - [['Requests for {} are approved by @.', '@ signs off all {}.'], ['Who approves {}?', 'who has to ok my {}']]
  - [['Up to # unused days of {} roll into the following year.', 'Unused {} lapses on 31 December.'],
    ['Does unused {} roll over?', 'can i keep leftover {} for next year', 'Will I lose my {} at the end of the year?']]
  - [['Request {} through the HR portal.', 'To take {}, email @ with your dates.'], ['How do I request {}?', 'where do i apply for {}']]
  - [['Give # days of notice before taking {}.'], ['How far ahead must I ask for {}?', 'notice for {}']]
  - [['You qualify for {} after # weeks of service.', 'Contractors and interns are not eligible for {}.'], ['Who is eligible for {}?']]
- subjects: [[hotels, accommodation], [meals, food, dinner], [taxis, cabs], [flights, airfare], [train tickets, rail fares],
    [books], [home internet, broadband], [client gifts], [training courses], [gym membership]]
  rules:
  - [['The limit for {} is $#.', 'You may spend up to # euros on {}.'], ['How much can I spend on {}?', 'budget for {}', "what's the cap on {}"]]
  - [['Spending on {} needs approval from @.'], ['Who approves spending on {}?', 'who signs off {}']]
  - [['Claims for {} are due within # days.'], ['What is the deadline for claiming {}?', 'how long do i have to expense {}']]
  - [['Keep an itemised receipt for {}.', 'No receipt is needed for {}.'], ['Do I need a receipt for {}?']]
  - [['Pay for {} with the company card.', 'Pay for {} yourself and claim the cost back.'], ['How do I pay for {}?']]
- subjects: [[laptop, computer, MacBook], [phone, mobile], [badge, key card], [monitor, screen], [company card, corporate credit card],
    [parking permit], [security key]]
  rules:
  - [['If you lose your {}, tell @ at once.', 'A stolen or missing {} must be reported to @.'], ['I lost my {}, what do I do?', 'who do i tell about a missing {}']]
  - [['Your {} is replaced every # months.'], ['How often do I get a new {}?', 'when is my {} due for replacement']]
  - [['Hand your {} back to @ on your last day.', 'You may keep your {} when you leave.'], ['What happens to my {} when I leave?', 'can i keep the {} if i quit']]
  - [['To get a {}, open a ticket with @.'], ['How do I get a {}?', 'who issues a {}']]
  - [['A replacement {} costs you $#.'], ['Is there a charge for replacing my {}?']]
- subjects: [[annual bonus, yearly bonus], [referral bonus], [signing bonus, sign-on bonus], [on-call allowance], [relocation grant],
    [wellness stipend], [overtime premium]]
  rules:
  - [['The {} is $#0.', 'We pay a {} of #0 euros.'], ['How much is the {}?', '{} amount']]
  - [['The {} is paid with the next monthly salary.', 'We pay the {} in March.'], ['When is the {} paid?', 'when do i get my {}']]
  - [['Only permanent staff receive the {}.'], ['Who gets the {}?', 'do temps get the {}']]
  - [['The {} is taxed as income.'], ['Is the {} taxable?']]
  - [['You must repay the {} if you leave within # months.'], ['Do I have to give back the {} if I resign?']]
- subjects: [[canteen, cafeteria], [car park, parking garage], [gym], [library], [reception, front desk], [mail room, post room]]
  rules:
  - [['The {} is open from 8 to 5.', 'The {} opens at seven and closes at six.'], ['When does the {} open?', '{} hours']]
  - [['The {} is on the ground floor of the east wing.'], ['Where is the {}?']]
  - [['The {} is run by @.'], ['Who is in charge of the {}?']]
  - [['Staff use the {} free of charge.'], ['Do I have to pay to use the {}?']]
