"""Other trees, laid out in a scratch folder so that the working tree is never touched."""
