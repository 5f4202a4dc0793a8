"""A small language for kernels that numba compiles as LLVM vector IR.

A function decorated with `kernel` runs once, at compile time. Its arguments stand for run-time values,
and arithmetic on them emits instructions. `loop` and `when` emit control flow, while Python's own `for`
and `if` unroll and specialize.
"""
