"""The folder of stored runs: immutable records, and the outputs that they describe."""
