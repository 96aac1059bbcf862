"""The PTO dialect: types, ops, parsing and printing. No rules and no meaning."""
