"""Studies, which train a learner many times to judge its precision.

The four studies are the packages `sweep`, `compare`, `minimize` and `design`. The modules beside
them are shared, and build on each other in this order:

- Rows: `inputs` checks the data, `splits` divides them, and `study_rows` holds them.
- One run: `experiment` trains and scores a model for one seed, and `runs` records the result.
- Many runs: `jobs` spreads runs over cores, `evidence` turns their losses into a verdict, and
`evaluator` adds seeds until the verdict is clear.
- Choices: `placing` chooses binary points, and `tuning` chooses settings.
- Output: `wording` writes the sentences, `recipes` the commands, and `result` lays them out.
"""
