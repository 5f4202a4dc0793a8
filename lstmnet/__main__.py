"""`python -m lstmnet`."""

from lstmnet.cli import main

main()
