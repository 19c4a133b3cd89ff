offloop_bench_program(empty_calls empty_calls.c)
offloop_bench_program(slices slices.c)
