"""How alike two variables or representations are: HSIC and CKA as numbers, with no test."""
