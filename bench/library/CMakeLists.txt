offloop_bench_program(calls calls.c)
offloop_bench_program(slices slices.c)
