"""The pages that the shipped line finder learns from: real ones, and rendered ones."""
