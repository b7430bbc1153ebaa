version: 1
grants:
  - to: {groups: [family]}
    corpora: [self, media, learned]
documents:
  corpus: {field: corpus}
register:
  required: true
evidence:
  sufficiency: lexical
  inference:
    listed_media:
      description: Someone who lists a film knows its plot and characters, and nothing of its sequels.
      questions: [what happens, who is, plot, character*]
lookup:
  offer: That is not in my record. Shall I look it up?
  marker: "I looked it up:"
  sources:
    - {name: library, corpus: learned, readers: {groups: [family]}}
    - {name: open, corpus: learned, readers: {groups: [family]}}
