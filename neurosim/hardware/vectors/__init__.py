"""Golden vectors, and the check of a user's simulation against them.

`trace` records the signals of some steps, and `golden` writes them as files in the format of
`readmemh`. `verification` compares a simulation's dump with those files.
"""
