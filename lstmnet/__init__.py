"""Train and run LSTM text-line recognizers on a CPU."""
