"""The groups of `bench/run survey`. Each is a program, which appends its rows to a file for table.py."""
