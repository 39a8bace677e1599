"""`heal doctor`: proves by running them that the git hooks, runners and stores work here."""
