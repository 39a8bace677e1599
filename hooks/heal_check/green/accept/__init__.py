"""`heal accept`: a stated reason for a change to a red test, which travels with the commit."""
