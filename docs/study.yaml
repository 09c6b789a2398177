# With the preset `standard`, the budget of docs/study.md: search everything, but fit the architectures of Table 4.
architectures: table4
epochs: 5
