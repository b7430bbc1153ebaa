"""Everyday words for the things that handbooks name formally. Each line holds one group."""

from boundary_core.graders.sufficiency.terms import terms

_GROUPS = """
vacation holiday leave pto absence sabbatical
sick ill illness unwell medical doctor health
maternity paternity parental pregnant baby birth adoption newborn
bereavement funeral death compassionate
salary pay wage earn compensation remuneration paycheck payslip payroll income
bonus incentive commission reward
raise increase increment promotion
pension retire retirement
quit resign notice leaving departure
fired dismiss terminate sacked redundancy layoff severance
hire recruit onboarding starter joiner induction
probation trial
boss manager supervisor
employee staff worker colleague personnel
contractor freelancer consultant
remote home wfh telework hybrid
office workplace premises site building
hours schedule shift overtime open
expense reimburse claim refund receipt money spend
trip travel journey flight abroad overseas
hotel accommodation lodging room housing
meal food lunch dinner breakfast eat canteen
alcohol wine beer drink
car vehicle drive mileage parking
taxi cab uber
bike bicycle cycle
cost price fee charge rate fine
buy purchase order procurement
supplier vendor provider
customer client
invoice bill
gift present hospitality
limit maximum cap threshold allowance quota
deadline due
cancel withdraw unsubscribe
return refund exchange
warranty guarantee
insurance insured cover policy
deductible excess
steal burglary robbery
accident injury incident hurt
fire evacuation emergency alarm
complain grievance appeal dispute
harassment bullying discrimination misconduct
whistleblower concern hotline
training course learning study education tuition
exam test assessment
appraisal review performance evaluation
dress wear clothes clothing attire uniform
pet dog cat animal
guest visitor
house home property
child kid dependant son daughter
spouse partner wife husband
laptop computer pc device equipment hardware
phone mobile telephone smartphone
password passcode passphrase credentials login signin
mfa authentication
wifi internet network broadband
email mail inbox message
app application software program
error fault failure bug crash break problem issue
fix repair troubleshoot resolve
delete erase remove destroy
keep retain retention store archive
install setup configure
update upgrade patch
privacy confidential gdpr
badge pass card
medicine medication drug tablet pill prescription
ship delivery postage
"""

_RELATED: dict[str, set[str]] = {}
for _group in map(terms, _GROUPS.splitlines()):
    for _term in _group:
        _RELATED.setdefault(_term, set()).update(_group)


def related(term: str) -> set[str]:
    return _RELATED.get(term, set())
