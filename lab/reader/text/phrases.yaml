# Model-written. What rewording.py adds to a question, and the names that it and tables.py draw from.
greetings: ['Hi,', Hey!, Hello there., Good morning!, 'hi team,', 'Quick question:', Sorry to bother you.,
  Hope you're well!, 'Probably a silly question, but', ok so, 'Hi all, new here.', 'Can you tell me:', I looked
    everywhere and couldn't find this., 'Just wondering,', 'Could you check something for me?']
stories: ['I joined in {year}.', 'I''ve been here since {year} and never had to ask.', 'I''m {number} and live
    in {place}.', '{name} from the {place} office told me to ask here.', 'I moved over from {place} in {year}.',
  'My manager {name} is away until the {number}th.', 'I was chatting with {name} over lunch and we weren''t
    sure.', 'It''s been a crazy week, my car broke down and the kids are home.', 'We''re a team of {number}
    based in {place}.', 'At my last job back in {year} it was all different.', My partner and I were arguing
    about this last night., 'I''m on the train to {place} with {number}% battery.', '{name} and I have a meeting
    about this in {number} minutes.', 'I only started {number} days ago so I''m still finding my feet.', 'My
    sister {name} is visiting from {place}.', 'been here since {year},', 'I started in {year} -',
  'I was hired in March {year} as employee number {number}.', 'i graduated in {year} and this is my first real job so',
  'My daughter was born in {year} and starts a new school soon.', 'I asked in the channel twice and nobody replied.',
  'We bought a house near {place} in {year} and the roof is leaking, so my head is elsewhere.',
  'I''m putting together some notes for {name}, who joins us on the {number}th.', 'Long story, but I''ve had {number}
    tabs open all morning and the search is useless.', 'So {name} told me one thing and my old lead told me another.',
  'I came back from a break in {year} and lots has changed.', 'im {number} weeks in and still confused lol',
  'Our team got reorganised in {year} and I''ve lost track.', 'The wiki link that {name} sent me is dead.']
metadata: ['page {number}', 'total_pages {number}', Microsoft Word, Adobe PDF Library, text/markdown, application/pdf,
  en, approved, published, handbook, 'start_index {number}80', 'file_size {number}41', '{name}', HR, NarrativeText,
  internal, 'chunk {number}', Confluence]
thanks: [Thanks!, thx, Thanks in advance., 'Cheers, {name}', Any help appreciated., pls, 'Any idea?']
summaries: ['Summarise {}', 'summarize the {} page', 'Explain {} to me', 'Give me an overview of {}.', 'tl;dr
    of {}', 'What does the {} document say?', 'Can you explain {} in simple terms?', 'Tell me about {}', '{}',
  'What are the key points of {}?', 'Walk me through {}']
places: [Leeds, Austin, Berlin, Lisbon, Toronto, Denver, Oslo, Nairobi, Madrid, Osaka, Dublin, Perth, Pune,
  Lyon, Boston]
names: [Priya, Tom, Aisha, Marco, Chen, Olga, Sam, Ingrid, Kofi, Dana, Luis, Mei, Noor, Jack, Elena, Ravi,
  Hannah, Yusuf]
surnames: [Okafor, Lindqvist, Patel, Moreau, Tanaka, Novak, Reyes, Walsh, Haddad, Brandt, Kim, Costa, Ivanov,
  Shaw]
code_names: [Heron, Atlas, Falcon, Juniper, Orion, Kestrel, Ledgerly, Nimbus, Quartz, Maple, Zephyr, Tundra,
  Vega, Osprey]
