version: 1
purposes:
  claim_drafting: {}
  risk_analysis: {}
  evidence_mapping: {}
  style_guidance: {}
grants:
  - {to: {agents: [drafter]}, purposes: [claim_drafting], corpora: [open_patent]}
  - {to: {agents: [analyst]}, purposes: [risk_analysis], corpora: [open_patent, adversarial]}
  - {to: {agents: [mapper]}, purposes: [evidence_mapping], corpora: [open_patent, product]}
  - {to: {agents: [editor]}, purposes: [style_guidance], corpora: [open_patent, guidance]}
documents:
  corpus: {field: corpus}
register:
  required: true
